"""The `cagewatch` command. Each command imports what it needs when it runs, so that the others stay quick."""

import gc
import signal
import sys

from cagewatch.errors import InputError
from cagewatch.runtime import hide_pandas, log_to_stderr, use_one_thread

FAILED, DAMAGED, INTERRUPTED = 1, 3, 130


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up as Ctrl-C does.
    try:
        use_one_thread()
        hide_pandas()
        log_to_stderr()
        from cagewatch.cli.app import start

        start(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except (InputError, OSError) as error:
        print(f"cagewatch: {error}", file=sys.stderr)
        sys.exit(FAILED)
    finally:
        gc.freeze()  # Or Python would walk through all that was imported, several times, before it ends.
