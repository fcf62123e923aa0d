"""Processes that tests start on loopback, and stop again."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

COMMAND = [sys.executable, "-m", "spam_pipeline"]
PASSWORD = "not-for-any-log"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


@contextmanager
def running(*command, stop=signal.SIGINT, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def redis():
    port = free_port()
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", PASSWORD):
        wait_for(lambda: is_listening(port))
        yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"


@contextmanager
def postgres():
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())
        options = {"user": user, "cwd": folder}
        subprocess.run(
            [programs / "initdb", "-U", "spam", "--no-sync", "db"], check=True, capture_output=True, **options
        )
        with running(programs / "postgres", "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", **options):
            wait_for(lambda: subprocess.run([programs / "pg_isready", "-qh127.0.0.1", f"-p{port}"]).returncode == 0)
            yield f"postgresql://spam:{PASSWORD}@127.0.0.1:{port}/postgres"


def ask_ui(port, query, **variables):
    """The answer of the UI's GraphQL endpoint; nothing while it starts."""
    with suppress(requests.ConnectionError), requests.Session() as session:
        session.trust_env = False
        request = {"query": query, "variables": variables}
        return session.post(f"http://127.0.0.1:{port}/graphql", json=request, timeout=60).text
    return ""


@contextmanager
def ui(*options):
    with running(*COMMAND, "ui", *options, "--port", port := free_port()):
        wait_for(lambda: "evaluation" in ask_ui(port, "{assetNodes{id}}"))
        yield port
