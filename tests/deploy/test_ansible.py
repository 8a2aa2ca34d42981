"""The example playbook, run on this host under a prefix. A logging script stands in for systemctl."""

import getpass
import grp
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import yaml

from cagewatch.cli.keys import keys
from cagewatch.config import load_config
from cagewatch.service.curve import check_security
from cagewatch_client import read_racks
from cagewatch_client.keys import read_public

SYSTEMCTL = """#!/bin/sh
case $1 in
    show) echo LoadState=loaded; test -e "$0.log" && echo ActiveState=active || echo ActiveState=inactive;;
    is-enabled) echo enabled;;
    daemon-reload) ;;
    *) echo "$1" >> "$0.log";;
esac
"""
WHEEL = {
    "METADATA": "Metadata-Version: 2.1\nName: cagewatch\nVersion: 0.1.0\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\ncagewatch = cagewatch.cli:main\n",
    "RECORD": "",
}


class Site:
    """To download nothing, the host's venv borrows this one's packages, and the wheel is all but empty."""

    def __init__(self, deploy, folder):
        self.folder, self.root = shutil.copytree(deploy, folder / "deploy") / "ansible", folder / "root"
        self.etc, self.systemctl = self.root / "etc/cagewatch", self.root / "usr/local/bin/systemctl"
        for path in (self.systemctl.parent, self.root / "etc/systemd/system"):
            path.mkdir(parents=True)
        self.systemctl.write_text(SYSTEMCTL)
        self.systemctl.chmod(0o755)
        venv.create(self.root / "opt/cagewatch", symlinks=True)
        (self.packages,) = self.root.glob("opt/cagewatch/lib/*/site-packages")
        # With ansible imported from there, each task runs its compiled modules, and does not compile the
        # copy of them that it is sent.
        (self.packages / "tests.pth").write_text(
            f"import site; site.addsitedir({sysconfig.get_path('purelib')!r}); import ansible"
        )
        (folder / "requirements.txt").touch()
        keys([self.folder / "office/office"])
        self.variables = {
            "ansible_connection": "local",
            "ansible_become": False,
            "ansible_pipelining": True,
            "ansible_python_interpreter": str(self.root / "opt/cagewatch/bin/python"),
            "cagewatch_prefix": str(self.root),
            "cagewatch_make_user": False,
            "cagewatch_user": getpass.getuser(),
            "cagewatch_group": grp.getgrgid(os.getgid()).gr_name,
        }

    def build(self, text):
        with zipfile.ZipFile(self.folder / "cagewatch-0.1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr("built.txt", text)
            for name, content in WHEEL.items():
                wheel.writestr(f"cagewatch-0.1.0.dist-info/{name}", content)

    def play(self):
        """The number of tasks that changed something, and all that systemd has been told."""
        program = Path(sys.executable).with_name("ansible-playbook")
        path = f"{self.systemctl.parent}:{os.environ['PATH']}"
        result = subprocess.run(
            [
                program,
                "-i",
                "inventory.yml",
                "site.yml",
                "--limit",
                "rack1",
                "-e",
                json.dumps(self.variables),
            ],
            cwd=self.folder,
            env=os.environ
            | {"PATH": path, "ANSIBLE_HOME": str(self.root), "PIP_NO_INDEX": "1", "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        told = self.systemctl.with_suffix(".log").read_text().split()
        return int(re.search(r"changed=(\d+)", result.stdout)[1]), told


@pytest.fixture
def site(deploy, tmp_path):
    return Site(deploy, tmp_path)


def test_the_role_installs_a_host_then_changes_nothing_then_updates_it(site):
    site.build("first")
    assert site.play()[1] == ["start"]
    config = load_config(site.etc / "cagewatch.toml")
    curve, (rack,) = check_security(config.daemon), read_racks(site.folder / "office/racks.toml")
    assert (rack.name, rack.endpoint, list(config.cameras)) == (
        "rack1",
        "tcp://rack1.example:5556",
        ["cage1"],
    )
    assert read_public(rack.server_key) == curve.own.public
    assert list(curve.allowed.keys()) == [read_public(rack.secret_key)]
    targets = yaml.safe_load((site.folder / "office/cagewatch.targets.yml").read_text())
    assert targets == [{"targets": ["rack1.example:9556"], "labels": {"instance": "rack1"}}]
    unit = (site.root / "etc/systemd/system/cagewatch.service").read_text()
    assert f"ExecStart={site.root}/opt/cagewatch/bin/cagewatch run {site.etc}/cagewatch.toml" in unit
    assert f"\nUser={getpass.getuser()}\n" in unit

    assert site.play() == (0, ["start"])

    site.build("second")
    assert site.play()[1] == ["start", "restart"]
    assert (site.packages / "built.txt").read_text() == "second"
    assert check_security(config.daemon).own == curve.own
