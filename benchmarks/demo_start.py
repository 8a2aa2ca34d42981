"""Seconds from `cagewatch demo` to a wall with a live picture in every tile, in an open Chromium.

The baseline is the import of the libraries that the demo cannot do without.
"""

import shutil
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect, sync_playwright

from cagewatch.cli.demo import CONFIG
from cagewatch.config import load_config
from processes import CAGEWATCH

RUNS = 3
LIBRARIES = "import av, cv2, pyarrow, pydantic, sklearn.svm, uvicorn"


def time_to_wall(page: Page) -> tuple[float, float]:
    """Until the address is printed, and until the wall is live."""
    with TemporaryDirectory() as folder:
        options = "--publish", f"ipc://{folder}/stream", "--metrics", "off", "--port", "0"
        command, began_s = [*CAGEWATCH, "demo", *options], time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
            try:
                url = next(line for line in demo.stdout if line.startswith("Open ")).split()[-1]
                printed_s = time.monotonic() - began_s
                page.goto(url)
                live = page.locator(".picture:not(.stale)")
                expect(live).to_have_count(len(load_config(CONFIG).arenas), timeout=120_000)
                return printed_s, time.monotonic() - began_s
            finally:
                demo.terminate()


def main() -> None:
    began_s = time.monotonic()
    subprocess.run([sys.executable, "-c", LIBRARIES], check=True)
    baseline_s = time.monotonic() - began_s
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        printed_s, live_s = map(median, zip(*(time_to_wall(page) for _ in range(RUNS)), strict=True))
    print(f"The address is printed after {printed_s:.1f} s, and every tile is live after {live_s:.1f} s.")
    print(f"That is {live_s / baseline_s:.1f} times the {baseline_s:.1f} s of importing the libraries.")


if __name__ == "__main__":
    main()
