"""`silkline demo --serve`: serves the bundled sites, without importing the crawler."""

import threading
from contextlib import suppress

from silkline.cli.output import err
from silkline.demo.server import serving


def serve_demo_web(port: int) -> None:
    with serving(port) as bound, suppress(KeyboardInterrupt):
        err.print(f"The Harbour Gazette is at http://127.0.0.1:{bound}/")
        err.print(f"Coast Digest, which reprints it, is at http://localhost:{bound}/")
        err.print("Ctrl-C stops them.")
        threading.Event().wait()
