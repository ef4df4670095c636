"""Throwaway PostgreSQL and Redis servers on loopback, which a test may stop and start."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tools.harness.installation import free_port, wait_for


def _program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = str(debian[-1]) if debian else shutil.which(name)
    if found is None:
        pytest.skip(f"{name} is not installed")
    return found


class Postgres:
    def __init__(self):
        self.pg_ctl = _program("pg_ctl")
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="shipsight-postgres-")
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._control("init", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-sync")
        self.start()

    def _control(self, *arguments):
        command = [self.pg_ctl, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._control("start", "-o", options, "-l", f"{self.folder}/log")

    def stop(self):
        self._control("stop", "--mode=immediate")

    def new_database(self):
        import psycopg2

        server = f"postgres://postgres@127.0.0.1:{self.port}"
        name = f"shipsight_{os.urandom(4).hex()}"
        connection = psycopg2.connect(f"{server}/postgres")
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        connection.close()
        return f"{server}/{name}"

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self):
        self.program = _program("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        import redis

        self.process = subprocess.Popen(
            [self.program, "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""],
            stdout=subprocess.DEVNULL,
        )

        def answers():
            try:
                return redis.Redis.from_url(self.url).ping()
            except redis.ConnectionError:
                return False

        wait_for(answers, what="Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()
