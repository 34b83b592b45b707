"""What the throw-away servers share: a folder, a port, and a process that is not root's."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


class NotInstalled(Exception):
    """This machine lacks the server's programs."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ServerProcess:
    """Subclasses give `start()`. A server runs from when it is made until `close()`."""

    def __init__(self):
        self.port = free_port()
        # Not pytest's tmp_path, which only its owner may enter.
        self.folder = Path(tempfile.mkdtemp(prefix=f"silkline-{type(self).__name__.lower()}-"))
        self._log = self.folder / "output.log"
        self._process = None
        self._account = {}
        if os.geteuid() == 0:  # both servers refuse to run as root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    @property
    def pid(self):
        return self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._end(signal.SIGKILL)
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def _closing_on_failure(self):
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _hand_over_folder(self):
        if self._account:
            for path in [self.folder, *self.folder.rglob("*")]:
                os.chown(path, self._account["user"], self._account["group"])

    def _spawn(self, *command, **variables):
        environment = {"PATH": os.defpath, "LC_ALL": "C", **variables}
        with self._log.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._account,
            )

    def _wait_until(self, ready, seconds):
        deadline = time.monotonic() + seconds
        while not ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._did_not_start()
            time.sleep(0.1)

    def _did_not_start(self):
        return RuntimeError(f"{type(self).__name__} did not start:\n{self._log.read_text(errors='replace')[-3000:]}")

    def _end(self, signal_number):
        if self._process:
            self._process.send_signal(signal_number)
            self._process.wait(60)
            self._process = None
