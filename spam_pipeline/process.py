"""Settings for the processes that are ours. An application that imports the package keeps its own."""

import atexit
import gc
import os


def tune_process() -> None:
    """Call it before the large libraries are imported."""
    # Imports make millions of objects that never become garbage. Looking through them takes a second a run.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own would hold on to gigabytes between steps
