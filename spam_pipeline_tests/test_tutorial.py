"""The tutorial's own commands, with a wheel in a clean environment and a real database."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from spam_pipeline_tests.servers import ask_ui, free_port, postgres, running, wait_for
from spam_pipeline_tests.sites import accounts

pytestmark = pytest.mark.servers
CHECKOUT = Path(__file__).parents[1]
SCHEMA = """create table users (id text, banned boolean); create table comments (id int, user_id text, body text,
created_at timestamptz default now());"""


@pytest.fixture
def installed(tmp_path):
    """The `bin` folder of the environment."""
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, CHECKOUT], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [tmp_path / "venv/bin/pip", "install", "-q", "--no-compile", "-c", CHECKOUT / "constraints.txt"]
    subprocess.run([*pip, *tmp_path.glob("*.whl")], check=True)
    return tmp_path / "venv/bin"


def test_the_tutorial_ends_in_a_scheduled_detector(installed, tmp_path):
    _, *steps, serve = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/tutorial.md").read_text(), re.DOTALL)
    (project := tmp_path / "my site").mkdir()
    (home := tmp_path / "home").mkdir()
    posts, labels = accounts(500)
    with postgres() as database:
        psql = ["psql", database, "-qc"]
        subprocess.run([*psql, SCHEMA], check=True)
        tables = {"users": labels[:400], "comments (id, user_id, body)": posts.reset_index()}
        for name, table in tables.items():
            subprocess.run(
                [*psql, rf"\copy {name} from stdin csv header"], input=table.to_csv(index=False).encode(), check=True
            )
        environment = {"PATH": f"{installed}:{os.environ['PATH']}", "HOME": str(home), "DATABASE_URL": database}
        options = {"cwd": project, "env": environment, "text": True}
        for step in steps:
            done = subprocess.run(["sh", "-ec", step.replace("ann,", "u450,")], capture_output=True, **options)
            assert done.returncode == 0, done.stderr
            assert all("it/s" in line or "s/it" in line for line in done.stderr.split("\r") if line.strip())  # bars

    assert len(pd.read_csv(project / "new_scores.csv")) == 500
    assert "u450" in (project / "data/state/forum/verdicts.jsonl").read_text()
    query = "{repositoriesOrError{... on RepositoryConnection{nodes{schedules{name scheduleState{status}}}}}}"
    with (
        (tmp_path / "ui.log").open("w") as log,
        running(*serve.split(), "--port", port := free_port(), stdout=log, stderr=log, **options),
    ):
        wait_for(lambda: re.search("retrain_forum.*RUNNING", ask_ui(port, query)))
    assert "Warning" not in (tmp_path / "ui.log").read_text()
    assert not list(home.iterdir())
