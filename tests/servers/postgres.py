"""A throw-away PostgreSQL server."""

import signal
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import psycopg

from tests.servers.process import NotInstalled, ServerProcess

_ACCESS = """\
host  all guarded all scram-sha-256
host  all all     all trust
local all all         trust
"""
_SETTINGS = {
    "fsync": "off",  # a commit still survives an immediate stop, as the kernel keeps what was written
    "full_page_writes": "off",
    "max_connections": 200,
}


class Postgres(ServerProcess):
    PASSWORD = "right-password"  # of the role `guarded`; the role `silkline` needs none

    def __init__(self, address="127.0.0.1"):
        """It listens on `address`, and on a socket in `folder`."""
        self._address = address
        installed = [path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")]
        if not installed:
            raise NotInstalled("Debian's postgresql package is not installed")
        self._programs = max(installed, key=lambda path: float(path.parent.name))
        super().__init__()
        self._data = self.folder / "data"
        with self._closing_on_failure():
            self._hand_over_folder()
            options = ["--username=silkline", "--auth=trust", "--encoding=UTF8", "--no-sync"]
            if self._spawn(self._programs / "initdb", *options, self._data).wait():
                raise self._did_not_start()
            (self._data / "pg_hba.conf").write_text(_ACCESS)
            self.start()
            self.execute(f"CREATE ROLE guarded SUPERUSER LOGIN PASSWORD '{self.PASSWORD}'")

    def new_database(self, options="") -> str:
        """The URL of a fresh, empty database."""
        return self._url("silkline", self._create_database(options))

    def url_with_password(self, password: str) -> str:
        """Like `new_database`, for the role that is let in only with `PASSWORD`."""
        return self._url(f"guarded:{quote(password, safe='')}", self._create_database())

    def execute(self, statement):
        with psycopg.connect(self._url("silkline", "postgres"), autocommit=True, connect_timeout=10) as connection:
            connection.execute(statement)

    def drop_connections(self, url):
        """Ends the sessions on a database, as a restart or `idle_session_timeout` does."""
        name = url.rpartition("/")[2]
        self.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}'")

    def start(self):
        """Returns once the server takes connections, on the same port as before. Does nothing if it is running."""
        if not self._process:
            places = {"listen_addresses": self._address, "port": self.port, "unix_socket_directories": self.folder}
            settings = [f"--{name}={value}" for name, value in (_SETTINGS | places).items()]
            self._process = self._spawn(self._programs / "postgres", "-D", self._data, *settings)
            self._wait_until(self._answers, 60)

    def stop(self, mode="fast"):
        """`fast` rolls transactions back and tells the clients; `immediate` is a crash."""
        self._end({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])

    def close(self):
        self.stop("immediate")  # SIGKILL would leave its children and its shared memory behind
        super().close()

    def _create_database(self, options=""):
        name = f"test_{uuid4().hex[:12]}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return name

    def _url(self, login, database):
        return f"postgresql://{login}@{self._address}:{self.port}/{database}"

    def _answers(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True
