"""Translates database errors into messages for the user."""

import re
import sqlite3

from sqlalchemy import exc

from silkline.errors import StoreError
from silkline.text import one_line

_INTACT = "Nothing that was committed is lost."


class TransactionInterrupted(StoreError):
    """A lost connection or a deadlock aborted the transaction. A retry may succeed."""


def is_busy(error: exc.DBAPIError) -> bool:
    """Return whether the error is SQLITE_BUSY: another connection holds the lock."""
    return _sqlite_code(error) == "BUSY"


def translate_error(error: exc.DBAPIError, store: str) -> StoreError | None:
    """Return a `StoreError` that explains the error, or None if the statement or its values are at fault.

    `store` names the store at the start of the message.
    """
    if isinstance(error.orig, sqlite3.Error):
        cause = _sqlite_cause(error)
        return StoreError(f"{store} {cause}") if cause else None
    state = str(getattr(error.orig, "sqlstate", None) or "")
    message = _postgres_message(str(error.orig))
    if state == "53100":
        return StoreError(f"{store} cannot grow: its disk is full. {_INTACT}")
    if state == "3F000":
        return StoreError(f"{store} has a schema called silkline that this role may not use.")
    if isinstance(error, exc.ProgrammingError) and error.statement is None:
        return StoreError(f"{store} cannot be reached with this URL: {message}.")
    if state in ("42501", "25006"):
        return StoreError(f"{store} may not be written: {message}.")
    if state.startswith("40") or error.connection_invalidated or isinstance(error, exc.OperationalError):
        return None if state.startswith("54") else TransactionInterrupted(f"{store} cannot be reached: {message}.")
    return None


def _postgres_message(text: str) -> str:
    """Return an error's first line, or after failed attempts on several hosts, the cause for each."""
    attempts = re.findall(r"^- host: '(.*?)', port: (?:'(\d+)'|\S+), hostaddr: \S+: (.*)", text, re.M)
    causes = {host + (port and f":{port}"): _without_preamble(cause) for host, port, cause in attempts}
    if len(causes) > 1:
        return "; ".join(f"{address}: {cause}" for address, cause in causes.items())
    return _without_preamble(text.partition("\n")[0])


def _without_preamble(line: str) -> str:
    preamble = r"^connection (failed|is bad): (connection to server .*? failed: )?(FATAL: +)?"
    return one_line(re.sub(preamble, "", line)).rstrip(".")


def _sqlite_code(error: exc.DBAPIError) -> str:
    return str(getattr(error.orig, "sqlite_errorname", "_")).split("_")[1]


def _sqlite_cause(error: exc.DBAPIError) -> str | None:
    match _sqlite_code(error):
        case "BUSY" | "LOCKED":
            return f"is locked by another program. {_INTACT} Close that program and run the command again."
        case "FULL":
            return f"cannot grow: the disk is full. {_INTACT} Free some space and run the command again."
        case "IOERR":
            return f"cannot be written: the disk is full, over a quota, or failing. {_INTACT}"
        case "READONLY" | "CANTOPEN" | "PERM":
            return "cannot be opened for writing. Check the permissions of the file and its folder, and the free space."
        case "CORRUPT" | "NOTADB":
            return "is damaged, or is not an SQLite file. Restore it from a copy, or move it away to start afresh."
    return None
