"""The TLS settings that the crawler and the search server's client share."""

import ssl
from pathlib import Path


def verifying_context(ca_file: Path | str | None = None) -> ssl.SSLContext:
    """Return a context that verifies servers against `ca_file` alone, or against the system's certificates."""
    context = ssl.create_default_context(cafile=ca_file)
    # Python 3.13 sets this flag, which refuses a CA without keyUsage. Browsers accept one, and Elasticsearch made them.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
