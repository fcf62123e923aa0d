"""Where steps run, and where Dagster keeps its history."""

import os
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import dagster as dg

from spam_pipeline.errors import InputError
from spam_pipeline.files import write_text
from spam_pipeline.project import Project

INSTANCE = """\
telemetry:
  enabled: false
nux:
  enabled: false
run_queue:
  dequeue_interval_seconds: 1  # or a click would wait up to 5 seconds
"""


def executor_for(project: Project) -> dg.ExecutorDefinition:
    """Locally, steps share one process: each uses all cores, and a new process would cost seconds."""
    if project.config.executor == "local":
        return dg.in_process_executor
    return _cluster().on_workers


def _cluster() -> ModuleType:
    try:
        return import_module("spam_pipeline.defs.cluster")
    except ModuleNotFoundError:
        raise InputError('executor = "celery" needs an extra. In the checkout: pip install ".[celery]"') from None


def prepare_home(project: Project) -> Path:
    """Point this process and its children at the project and its history, with telemetry off."""
    shared = project.config.executor == "celery"
    if shared:
        _cluster().check_servers()
    home = project.folder("dagster-celery" if shared else "dagster")
    os.environ.update(project.environment, DAGSTER_HOME=str(home), DAGSTER_DISABLE_TELEMETRY="1")
    os.environ.setdefault("MPLCONFIGDIR", str(home / "matplotlib"))  # or its list of fonts goes to the user's home
    if not (home / "dagster.yaml").exists():
        write_text(home / "dagster.yaml", INSTANCE + (_cluster().STORAGE if shared else ""))
    return home


def open_instance(project: Project) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(prepare_home(project)))


def serve_ui(project: Project, port: int) -> None:
    """Become Dagster's web server and daemon, so that signals reach them."""
    os.chdir(prepare_home(project))
    arguments = ["dev", "--module-name", "spam_pipeline.defs.definitions", "--host", "127.0.0.1", "--port", str(port)]
    os.execv(sys.executable, [sys.executable, "-m", "dagster_dg_cli.cli", *arguments])
