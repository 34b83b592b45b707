"""A throw-away OpenSearch server of one node."""

import json
import shutil
from contextlib import closing
from http.client import HTTPConnection

from scripts.dev import OPENSEARCH
from tests.servers.process import NotInstalled, ServerProcess, free_port

_HOME = OPENSEARCH / "libexec" / "opensearch"


class OpenSearch(ServerProcess):
    def __init__(self, heap="256m"):
        if not (_HOME / "plugins").is_dir():
            raise NotInstalled("OpenSearch is not installed: `scripts/dev.py test` does that where micromamba is found")
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        with self._closing_on_failure():
            self._configure(heap)
            self._hand_over_folder()
            self.start()

    def start(self):
        self._process = self._spawn(
            _HOME / "bin" / "opensearch",
            OPENSEARCH_JAVA_HOME=OPENSEARCH / "lib" / "jvm",
            OPENSEARCH_PATH_CONF=self.folder / "config",
            OPENSEARCH_TMPDIR=self.folder,
        )
        self._wait_until(self._answers, 180)

    def request(self, method, path, body=None):
        """The server's JSON answer, for looking behind a client's back."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
            return json.load(connection.getresponse())

    def _configure(self, heap):
        config = shutil.copytree(_HOME / "config", self.folder / "config")
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
            # Otherwise a nearly full disk makes every index read-only, and a small heap refuses calls at random.
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "indices.breaker.total.use_real_memory": False,
            "indexing_pressure.memory.limit": "8mb",  # a tenth of the heap by default; larger bulk requests get 429
        }
        (config / "opensearch.yml").write_text(json.dumps(settings, indent=2))
        # The stock options write logs and dumps into the installation, which is read-only.
        stock = (config / "jvm.options").read_text().splitlines()
        options = [line for line in stock if "logs/" not in line and "HeapDump" not in line]
        options += [f"-Xms{heap}", f"-Xmx{heap}", "-XX:TieredStopAtLevel=1"]
        (config / "jvm.options").write_text("\n".join(options))

    def _answers(self):
        try:
            return self.request("GET", "/_cluster/health?wait_for_status=green&timeout=1s").get("status") == "green"
        except OSError:
            return False
