"""Dagster's own commands, started in the checkout."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from spam_pipeline_tests.servers import ask_ui, free_port, running, wait_for

pytestmark = pytest.mark.servers
DG = Path(sys.executable).with_name("dg")


def test_dg_launches_and_serves_the_project_and_uploads_nothing(forum, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as collector:
        collector.setblocking(False)
        environment = {"PATH": f"{DG.parent}:{os.environ['PATH']}", "HOME": str(tmp_path), **forum.project.environment}
        environment["DAGSTER_TELEMETRY_URL"] = f"http://127.0.0.1:{collector.getsockname()[1]}"
        options = {"cwd": Path(__file__).parents[1], "env": environment}

        (forum.output / "report.html").unlink()
        subprocess.run([DG, "launch", "--assets", "site/report"], check=True, **options)
        assert (forum.output / "report.html").exists()
        with running(DG, "dev", "--port", port := free_port(), **options):
            wait_for(lambda: "evaluation" in ask_ui(port, "{assetNodes{id}}"))
        with pytest.raises(BlockingIOError):
            collector.accept()
