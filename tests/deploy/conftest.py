import json
import math
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest


@pytest.fixture(scope="session")
def deploy() -> Path:
    return Path(__file__).parents[2] / "deploy"


class Prometheus:
    def __init__(self, address):
        self._address = address

    def get(self, path, **query):
        with urlopen(f"http://{self._address}/api/v1/{path}?{urlencode(query)}") as response:
            return json.load(response)["data"]

    def numbers(self, expression):
        """The labels of each series for which an expression has a number; none while the server starts."""
        with suppress(OSError):
            result = self.get("query", query=expression)["result"]
            return [series["metric"] for series in result if math.isfinite(float(series["value"][1]))]
        return []


@pytest.fixture
def start_prometheus(deploy, program, free_port, tmp_path):
    """Call with its targets file. It runs on the shipped config, but quicker and with no Alertmanager."""

    def start(targets):
        folder, address = (
            shutil.copytree(deploy / "prometheus", tmp_path / "prometheus"),
            f"127.0.0.1:{free_port()}",
        )
        (folder / "cagewatch.targets.yml").write_text(targets)
        config = folder / "prometheus.yml"
        config.write_text(config.read_text().replace("15s", "200ms").replace('["127.0.0.1:9093"]', "[]"))
        options = {
            "config.file": config,
            "storage.tsdb.path": tmp_path / "tsdb",
            "web.listen-address": address,
        }
        server = subprocess.Popen([program("prometheus"), *(f"--{k}={v}" for k, v in options.items())])
        stack.callback(stack.enter_context(server).kill)
        return Prometheus(address)

    with ExitStack() as stack:
        yield start
