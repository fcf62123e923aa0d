"""Whole runs, with every model, on synthetic data of rising size. Arguments pick the sizes."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import COMMAND, SCRATCH, SYNTHETIC, measure, write_config

if __name__ == "__main__":
    SCRATCH.mkdir(exist_ok=True)
    for name in sys.argv[1:] or ["crawl_1m", "crawl_10m", "crawl_100m", "full_dump", "tenfold_dump"]:
        with TemporaryDirectory(dir=SCRATCH) as folder:
            seconds, memory = measure(*COMMAND, "run", "--config", write_config(Path(folder), name), quiet=False)
        unit = "posts" if "posts" in SYNTHETIC[name] else "links"
        rate = seconds / SYNTHETIC[name][unit] * 1e6
        print(f"==> {name}: {seconds:.0f} s, {rate:.1f} s a million {unit}, {memory:.1f} GB", flush=True)
