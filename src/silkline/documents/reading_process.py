"""The far side of `ReadingProcesses`. It answers in JSON, so that a reader which a file has subverted can only talk."""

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

MOST_CHARACTERS = 5_000_000
MOST_BLOCKS = 100_000
MAX_LINKS = 50_000
_LONGEST_DETAILS = 100_000
_LONGEST_TITLE = 1000
_LONGEST_ANCHOR = 200
_ORPHAN_SECONDS = 5


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a reader may print
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # the worker has gone
        while True:
            sys.path[:], recipe, file, seconds, memory = pickle.load(requests)
            _set_bounds(math.ceil(seconds) + _ORPHAN_SECONDS, memory)
            answer = _answer(recipe, file)
            _set_bounds(0, memory)
            print(answer, file=answers, flush=True)
    os._exit(0)  # without waiting for a reader's threads


def _set_bounds(seconds: int, memory: int) -> None:
    """The worker keeps the time. The alarm is for when the worker has been killed."""
    if sys.platform != "win32":
        import resource

        signal.alarm(seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # the system's own bound is lower
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


def _answer(recipe: bytes, file: DocumentFile) -> str:
    try:
        return json.dumps({"text": _tidied(_reader(recipe).read(file))})
    except UnreadableDocument as reason:
        return json.dumps({"unreadable": one_line(str(reason))[:300]})
    except MemoryError:
        return '{"out_of_memory": true}'
    except BaseException as error:
        return json.dumps({"raised": describe(error)})


@cache
def _reader(recipe: bytes) -> DocumentReader:
    reader: DocumentReader = pickle.loads(recipe)()
    return reader


def _tidied(text: DocumentText) -> dict[str, Any]:
    """Safe to store, and within bounds."""
    if not isinstance(text, DocumentText):
        raise TypeError(f"read() must give a DocumentText, not {type(text).__name__}")
    blocks: list[tuple[str, int]] = []
    details, room = _plain(dict(text.details)), MOST_CHARACTERS
    if len(json.dumps(details, allow_nan=False)) > _LONGEST_DETAILS:
        raise ValueError(f"details may take {_LONGEST_DETAILS} characters as JSON")
    for block in text.blocks:
        said = one_line(block.text) if block.level else printable(block.text).rstrip(" \n").lstrip("\n")
        if not said.strip():
            continue
        if room > 0 and len(blocks) < MOST_BLOCKS:
            blocks.append((said[:room], min(max(int(block.level), 0), 6)))
            room -= len(said)
        else:
            room = -1
        if room < 0:
            details["truncated"] = True
            break
    return {
        "blocks": blocks,
        "title": one_line(text.title or "")[:_LONGEST_TITLE],
        "published_at": one_line(str(text.published_at or ""))[:100] or None,
        "language": one_line(text.language or "")[:100] or None,
        "links": {
            printable(href): one_line(said)[:_LONGEST_ANCHOR] for href, said in islice(text.links.items(), MAX_LINKS)
        },
        "details": details,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _plain(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return printable(value)[:_LONGEST_TITLE] if isinstance(value, str) else value
