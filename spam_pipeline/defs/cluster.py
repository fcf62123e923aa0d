"""Steps on Celery workers. This is the extra `celery`, and local runs never import it."""

import os
from typing import Any

import dagster as dg
import psycopg2
import redis
from celery import signals, states
from celery.backends.redis import RedisBackend
from celery.exceptions import WorkerLostError
from dagster_celery import celery_executor

from spam_pipeline.errors import InputError

REDIS_VARIABLE, POSTGRES_VARIABLE = "SPAM_PIPELINE_REDIS_URL", "SPAM_PIPELINE_POSTGRES_URL"
STORAGE = f"storage:\n  postgres:\n    postgres_url:\n      env: {POSTGRES_VARIABLE}\n"
ALIVE = "spam-pipeline-alive:"
SILENCE = 20  # seconds without a heartbeat after which a worker counts as dead


class WatchfulBackend(RedisBackend):
    """Fails a step whose worker is gone. Celery alone would wait for it forever."""

    def get_task_meta(self, task_id: str, cache: bool = True) -> dict[str, Any]:
        meta = super().get_task_meta(task_id, cache)
        if meta["status"] == states.STARTED and not self.client.exists(ALIVE + meta["result"]["hostname"]):
            problem = f"The worker {meta['result']['hostname']} died in mid-step. Run again."
        elif meta["status"] == states.PENDING and not self.client.keys(f"{ALIVE}*"):
            problem = "No worker is running. Start one: spam-pipeline worker"
        else:
            return meta
        self.mark_as_failure(task_id, WorkerLostError(problem))
        return super().get_task_meta(task_id, cache)


def check_servers() -> None:
    """The drivers' own messages are left out, since they may quote a password."""
    if not (os.environ.get(REDIS_VARIABLE) and os.environ.get(POSTGRES_VARIABLE)):
        raise InputError(f'executor = "celery" needs {REDIS_VARIABLE} and {POSTGRES_VARIABLE} in the environment.')
    place = os.environ[POSTGRES_VARIABLE].partition("://")[2]
    os.environ[POSTGRES_VARIABLE] = f"postgresql+psycopg2://{place}"  # Dagster's driver is not SQLAlchemy's default
    try:
        psycopg2.connect(f"postgresql://{place}", connect_timeout=10).close()
        redis.Redis.from_url(os.environ[REDIS_VARIABLE], socket_connect_timeout=10).ping()
    except (psycopg2.Error, redis.RedisError, ValueError) as error:
        variable = POSTGRES_VARIABLE if isinstance(error, psycopg2.Error) else REDIS_VARIABLE
        raise InputError(f"No server let us in at {variable}. Check its address and password.") from None


def _addresses() -> dict[str, str]:
    url = os.environ[REDIS_VARIABLE]
    return {"broker": url, "backend": f"{__name__}:{WatchfulBackend.__name__}+{url}"}


@dg.configured(celery_executor, config_schema={})
def on_workers(_: Any) -> dict[str, str]:
    """The address holds a password, so it is looked up as a run starts and is never part of its config."""
    return _addresses()


def work() -> None:
    """Take steps one at a time, since each uses all cores."""
    addresses = _addresses()
    os.environ.update(CELERY_BROKER_URL=addresses["broker"], CELERY_RESULT_BACKEND=addresses["backend"])
    from dagster_celery.app import app  # reads those variables

    def announce(sender: Any, **_: Any) -> None:
        app.backend.client.set(ALIVE + sender.eventer.hostname, "", ex=SILENCE)

    signals.heartbeat_sent.connect(announce)
    app.conf.update(task_track_started=True, worker_disable_prefetch=True, worker_prefetch_multiplier=1)
    # A restarted worker gets a new name, or it would vouch for the step that died with it.
    app.worker_main(
        ["--quiet", "worker", "--concurrency=1", f"--hostname={os.urandom(3).hex()}@%h", "--without-mingle"]
    )
