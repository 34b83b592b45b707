"""The subprocess side of `ReaderPool`.

Replies are JSON, not pickle, so that a reader compromised by a file cannot run code in the worker.
"""

import json
import math
import os
import pickle
import signal
import sys
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from silkline.errors import describe
from silkline.plugins import DocumentFile, DocumentReader, DocumentText, UnreadableDocument
from silkline.text import one_line, printable

MAX_CHARACTERS = 5_000_000
MAX_BLOCKS = 100_000
MAX_LINKS = 50_000
_MAX_DETAILS_LENGTH = 100_000
_MAX_TITLE_LENGTH = 1000
_MAX_ANCHOR_LENGTH = 200
_ALARM_GRACE_SECONDS = 5


def serve() -> None:
    """Answer read requests from stdin until it closes."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # keep a reader's prints out of the replies
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # the worker has exited
        while True:
            sys.path[:], pickled_factory, file, seconds, memory = pickle.load(requests)
            _set_limits(math.ceil(seconds) + _ALARM_GRACE_SECONDS, memory)
            reply = _reply(pickled_factory, file)
            _set_limits(0, memory)
            print(reply, file=replies, flush=True)
    os._exit(0)  # without waiting for a reader's threads


def _set_limits(seconds: int, memory: int) -> None:
    """Set the memory limit and an alarm. The worker enforces the timeout; the alarm covers a killed worker."""
    if sys.platform != "win32":
        import resource

        signal.alarm(seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # the system's hard limit is lower
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


def _reply(pickled_factory: bytes, file: DocumentFile) -> str:
    try:
        return json.dumps({"text": _sanitise_text(_reader(pickled_factory).read(file))})
    except UnreadableDocument as reason:
        return json.dumps({"unreadable": one_line(str(reason))[:300]})
    except MemoryError:
        return '{"out_of_memory": true}'
    except BaseException as error:
        return json.dumps({"raised": describe(error)})


@cache
def _reader(pickled_factory: bytes) -> DocumentReader:
    reader: DocumentReader = pickle.loads(pickled_factory)()
    return reader


def _sanitise_text(text: DocumentText) -> dict[str, Any]:
    """Return a reader's result as JSON values that are safe to store and within the size limits."""
    if not isinstance(text, DocumentText):
        raise TypeError(f"read() must give a DocumentText, not {type(text).__name__}")
    blocks: list[tuple[str, int]] = []
    details, remaining = _sanitise_value(dict(text.details)), MAX_CHARACTERS
    if len(json.dumps(details, allow_nan=False)) > _MAX_DETAILS_LENGTH:
        raise ValueError(f"details may take {_MAX_DETAILS_LENGTH} characters as JSON")
    for block in text.blocks:
        content = one_line(block.text) if block.level else printable(block.text).rstrip(" \n").lstrip("\n")
        if not content.strip():
            continue
        if remaining > 0 and len(blocks) < MAX_BLOCKS:
            blocks.append((content[:remaining], min(max(int(block.level), 0), 6)))
            remaining -= len(content)
        else:
            remaining = -1
        if remaining < 0:
            details["truncated"] = True
            break
    return {
        "blocks": blocks,
        "title": one_line(text.title or "")[:_MAX_TITLE_LENGTH],
        "published_at": one_line(str(text.published_at or ""))[:100] or None,
        "language": one_line(text.language or "")[:100] or None,
        "links": {
            printable(href): one_line(content)[:_MAX_ANCHOR_LENGTH]
            for href, content in islice(text.links.items(), MAX_LINKS)
        },
        "details": details,
    }


def _sanitise_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {_sanitise_value(key): _sanitise_value(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return list(map(_sanitise_value, value))
    return printable(value)[:_MAX_TITLE_LENGTH] if isinstance(value, str) else value
