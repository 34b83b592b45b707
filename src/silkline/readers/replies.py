"""The messages between a worker and its readers, and the safe decoding of a reader's reply."""

import pickle
import struct
import sys
from enum import Enum
from io import BytesIO
from typing import IO, Any

_LENGTH = struct.Struct("!Q")
_STANDARD_TYPES = {("datetime", name) for name in ("datetime", "timedelta", "timezone")}


class Ending(Enum):
    """How a job ended. A reply is its ending, a value, and whether the reader is fit for another job."""

    RETURNED = 1
    NO_PAGE = 2  # the value is the outcome of a NoPage
    TOO_COSTLY = 3  # the value is the reason
    OUT_OF_MEMORY = 4
    RAISED = 5  # the value describes the exception


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(_LENGTH.pack(len(message)) + message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Wait for the next message. Raise EOFError if the other process has ended."""
    if len(header := pipe.read(_LENGTH.size)) == _LENGTH.size:
        (length,) = _LENGTH.unpack(header)
        if len(message := pipe.read(length)) == length:
            return message
    raise EOFError


def encode_reply(ending: Ending, value: object, *, is_fit: bool) -> bytes:
    return pickle.dumps((ending.value, value, is_fit), pickle.HIGHEST_PROTOCOL)


def decode_reply(reply: bytes) -> tuple[Ending, Any, bool]:
    ending, value, is_fit = _ValueUnpickler(BytesIO(reply)).load()
    return Ending(ending), value, is_fit


class _ValueUnpickler(pickle.Unpickler):
    """Builds only plain values, so that a reader which a file has compromised cannot run code in the worker.

    Those are Python's own, times, the classes of `silkline.model`, and silkline's named tuples.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = getattr(sys.modules.get(module), name, None)
        is_ours = isinstance(found, type) and found.__module__ == module and module.startswith("silkline.")
        if (module, name) in _STANDARD_TYPES or (
            is_ours and (module.startswith("silkline.model.") or hasattr(found, "_fields"))
        ):
            return found
        raise pickle.UnpicklingError(f"a reader may not reply with {module}.{name}")
