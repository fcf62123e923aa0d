"""The Dagster UI, driven by the requests that its buttons send. Times run from the click to the run's success."""

import json
import statistics
import time

from spam_pipeline.defs.pipeline import build_pipeline
from spam_pipeline.project import Project
from spam_pipeline_tests.servers import ask_ui, ui

LAUNCH = "mutation($run: ExecutionParams!) {launchRun(executionParams: $run) {...on LaunchRunSuccess {run {id}}}}"
STATUS = "query($id: ID!) {runOrError(runId: $id) {...on Run {status}}}"
REPOSITORIES = "{repositoriesOrError {...on RepositoryConnection {nodes {name location {name}}}}}"


def time_ui(config):
    steps = build_pipeline(Project.find(config)).steps
    assets = [{"path": key.split("/")} for key, step in steps.items() if not step.is_study]
    started = time.perf_counter()
    with ui("--config", config) as port:
        yield "ui, until it answers", time.perf_counter() - started
        yield "Materialize, all but the studies", launch(port, "__ASSET_JOB", assetSelection=assets)
        report = [launch(port, "__ASSET_JOB", assetSelection=assets[-1:]) for _ in range(5)]
        yield "Materialize, the report", statistics.median(report)
        yield "update, with nothing to do", statistics.median(launch(port, "update") for _ in range(5))


def ask(port, query, **variables):
    (answer,) = json.loads(ask_ui(port, query, **variables))["data"].values()
    return answer


def launch(port, job, **selection):
    (repository,) = ask(port, REPOSITORIES)["nodes"]
    selection |= {"repositoryName": repository["name"], "repositoryLocationName": repository["location"]["name"]}
    started = time.perf_counter()
    run = ask(port, LAUNCH, run={"selector": {"jobName": job, **selection}})["run"]
    while (status := ask(port, STATUS, **run)["status"]) != "SUCCESS":
        if status in ("FAILURE", "CANCELED"):
            raise SystemExit(f"Failed: {job}")
        time.sleep(0.2)
    return time.perf_counter() - started
