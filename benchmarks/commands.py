"""Every command and the UI, on small and larger data. Arguments pick the data sets."""

import shutil
import statistics
import sys

import pandas as pd

from benchmarks.common import COMMAND, SCRATCH, dataset, measure, show, write_config
from benchmarks.ui import time_ui


def median(*command):
    return statistics.median(measure(*command)[0] for _ in range(5))


def time_commands(name):
    shutil.rmtree(folder := SCRATCH / "commands", ignore_errors=True)
    folder.mkdir()
    settings, project = dataset(name), ["--config", write_config(folder, name)]
    evidence = [f"--{kind}={path}" for kind in ("posts", "graph", "names") for path in getattr(settings, kind)]
    evidence += [f"--features={block}={path}" for block, paths in settings.features.items() for path in paths]

    def once(*arguments):
        return measure(*COMMAND, *arguments, *project)[0]

    yield "run, from nothing", once("run")
    yield "run, with nothing to do", median(*COMMAND, "run", *project)
    yield "status", median(*COMMAND, "status", *project)
    yield from time_ui(folder / "spam.toml")
    yield "score, every item", once("score", name, *evidence, "--out", folder / "scores.csv")
    scores = pd.read_parquet(folder / "data/output" / name / "scores.parquet").query("label != ''")
    scores.nlargest(1, "score").assign(label="nonspam").to_csv(folder / "verdict.csv", index=False)
    yield "label", once("label", name, folder / "verdict.csv")
    yield "run, after a verdict", once("run", "--accept")
    yield "rollback", once("rollback", name)


if __name__ == "__main__":
    SCRATCH.mkdir(exist_ok=True)
    print(f"import dagster: {median(sys.executable, '-c', 'import dagster'):.2f} s")
    print(f"--help: {median(*COMMAND, '--help'):.2f} s")
    table = {name: dict(time_commands(name)) for name in sys.argv[1:] or ["small_dump", "honeypot", "uk2006_graph"]}
    show(pd.DataFrame(table).rename_axis("Seconds"), ".1f")
