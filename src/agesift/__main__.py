"""The command as a process of its own."""

import gc
import sys

# Importing NumPy, pandas and Matplotlib makes a million objects and no garbage, which Python would keep searching.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run() -> int:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    from agesift.cli import main

    status = main()
    # Spares the searches at exit.
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())
