"""Two workers, with Redis and PostgreSQL on loopback."""

import os
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from redis import Redis

from spam_pipeline.files import is_locked, lock
from spam_pipeline_tests.servers import COMMAND, PASSWORD, postgres, redis, running, wait_for
from spam_pipeline_tests.sites import Workspace, accounts, links

pytestmark = pytest.mark.servers
POSTS, LABELS = accounts(400)


class Cluster(Workspace):
    def start(self):
        command = [*COMMAND, "run", "--config", self.config]
        return running(*command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def finish(self, run, exit_code):
        output = run.communicate(timeout=180)[0]
        assert run.returncode == exit_code, output
        assert PASSWORD not in output
        assert "Traceback" not in output, output
        return output

    def run(self, exit_code=0):
        with self.start() as run:
            return self.finish(run, exit_code)

    def history(self):
        return subprocess.check_output(["pg_dump", self.environment["SPAM_PIPELINE_POSTGRES_URL"]], text=True)


def prepare(site):
    site.write(posts=POSTS, labels=LABELS[:300], edges=links(LABELS))
    return site.configure('graph = "edges.csv"', 'models = ["stack", "svm", "adaboost"]')


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    site = prepare(Cluster(tmp_path_factory.mktemp("cluster")))
    site.config.write_text('executor = "celery"\n' + site.config.read_text())
    with redis() as broker, postgres() as database, ExitStack() as stack:
        site.environment = os.environ | {"SPAM_PIPELINE_REDIS_URL": broker, "SPAM_PIPELINE_POSTGRES_URL": database}
        with mock.patch.dict(site.environment, SPAM_PIPELINE_REDIS_URL=broker.replace("@", "x@")):
            assert "Check its address and password" in site.run(exit_code=1)
        assert "No worker is running" in site.run(exit_code=1)
        log = stack.enter_context((site.folder / "workers.log").open("w"))
        worker = [*COMMAND, "worker", "--config", site.config]
        options = {"env": site.environment, "stdout": log, "stderr": log}
        site.workers = [stack.enter_context(running(*worker, **options)) for _ in range(2)]
        site.names = wait_for(lambda: len(keys := Redis.from_url(broker).keys("spam-pipeline-alive:*")) == 2 and keys)
        site.run()
        yield site


def test_both_workers_work_and_the_scores_equal_a_local_runs(cluster, workspace):
    assert all(name.decode().partition(":")[2] in cluster.history() for name in cluster.names)
    prepare(workspace).run()
    pd.testing.assert_frame_equal(cluster.scores, workspace.scores, check_exact=True)


def test_a_failed_blocking_check_stops_what_follows(cluster):
    before = (cluster.output / "assets/folds.json").read_bytes()
    assert "the check has_not_shrunk failed" in cluster.write(labels=LABELS[:50]).run(exit_code=1)
    assert (cluster.output / "assets/folds.json").read_bytes() == before
    cluster.write(labels=LABELS[:300])


def test_a_worker_killed_in_mid_step_gives_a_clear_failure_and_the_next_run_finishes(cluster):
    before = cluster.scores
    (cluster.output / "scores.csv").unlink()
    # The step waits for this lock while it holds its own, which tells which worker has it.
    with lock(cluster.state / "detector.zip"):
        (cluster.output / "assets/detector.json").unlink()
        with cluster.start() as run:
            stem = cluster.output / "assets/detector"
            wait_for(lambda: is_locked(stem))
            inode = f":{Path(lock(stem).lock_file).stat().st_ino} "
            (holder,) = [line.split()[4] for line in Path("/proc/locks").read_text().splitlines() if inode in line]
            victim = os.getpgid(int(holder))
            assert victim in [worker.pid for worker in cluster.workers]
            os.killpg(victim, signal.SIGKILL)
            assert "died in mid-step" in cluster.finish(run, exit_code=1)
    assert not (cluster.output / "scores.csv").exists()
    cluster.run()
    pd.testing.assert_frame_equal(cluster.scores, before)


def test_no_credential_reaches_a_log_or_the_history(cluster):
    assert PASSWORD not in cluster.history()
    assert not [path for path in cluster.folder.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]
