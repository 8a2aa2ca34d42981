import subprocess
import sys

import cagewatch


def test_every_public_name_loads():
    assert [getattr(cagewatch, name).__name__ for name in cagewatch.__all__] == cagewatch.__all__


def test_the_command_table_loads_nothing_heavy():
    code = "import sys, cagewatch.cli.app; print(*{'numpy', 'av', 'pydantic', 'zmq'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
