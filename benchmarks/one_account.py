"""Scoring one account, with the sides taking turns in one process: the machine drifts by more than they differ."""

import shutil
import statistics
import timeit

from benchmarks.cases import scoring
from benchmarks.common import SCRATCH

if __name__ == "__main__":
    SCRATCH.mkdir(exist_ok=True)
    sides = {scoring(1, "honeypot", ours)[0]: [] for ours in (True, False)}
    for _ in range(50):
        for work, seconds in sides.items():
            seconds += timeit.repeat(work, "import gc; gc.enable()", repeat=25, number=1)
    ours, peer = map(statistics.median, sides.values())
    print(f"ours {ours * 1000:.2f} ms, the peer's {peer * 1000:.2f} ms, {peer / ours:.2f}x")
    for folder in SCRATCH.glob("run-*"):
        shutil.rmtree(folder)
