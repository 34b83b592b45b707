"""The main loop of a reader process: it runs its worker's jobs, one at a time."""

import gc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress

from silkline.errors import describe
from silkline.model.fetches import NoPage
from silkline.readers.confinement import allow_confining, cap_memory, memory_in_use
from silkline.readers.job_errors import CostlyMarkup
from silkline.readers.replies import Ending, encode_reply, receive, send

_GC_THRESHOLD = 50_000  # a page makes many objects, and hardly any cycles
_MAX_GROWTH = 60_000_000  # bytes; what a reader leaks or keeps would count toward the next job's limits
_SMALL_JOB_BYTES = 1_000_000


def serve(memory: int, lifeline: int) -> None:
    """Answer the jobs on stdin until it closes. See `_end_with_worker` for `lifeline`."""
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # keep a plugin's prints out of the replies
    for stop in (signal.SIGINT, signal.SIGTERM):  # a service manager sends these to every process; the worker acts
        signal.signal(stop, lambda *_: None)
    _end_with_worker(lifeline)
    cap_memory(memory)
    allow_confining()
    gc.set_threshold(_GC_THRESHOLD)
    modules, usual_memory = 0, memory_in_use()
    with suppress(EOFError, BrokenPipeError):  # the worker has exited
        send(replies, b"")  # report readiness
        while True:
            ending, value = _run(job := receive(jobs))
            if len(sys.modules) != modules and len(job) < _SMALL_JOB_BYTES:  # it has grown by imports, which stay
                modules, usual_memory = len(sys.modules), memory_in_use()
            is_fit = ending is not Ending.OUT_OF_MEMORY and memory_in_use() < usual_memory + _MAX_GROWTH
            try:
                reply = encode_reply(ending, value, is_fit=is_fit)
            except MemoryError:
                reply = encode_reply(Ending.OUT_OF_MEMORY, None, is_fit=False)
            send(replies, reply)
            del job, value, reply
    os._exit(0)  # without waiting for a plugin's threads


def _run(job: bytes) -> tuple[Ending, object]:
    try:
        sys.path[:], call = pickle.loads(job)
        function, arguments = pickle.loads(call)  # this may import from the new path
        return Ending.RETURNED, function(*arguments)
    except CostlyMarkup as refusal:
        return Ending.TOO_COSTLY, str(refusal)
    except NoPage as refusal:
        return Ending.NO_PAGE, refusal.outcome
    except MemoryError:
        return Ending.OUT_OF_MEMORY, None
    except BaseException as error:  # sys.exit() in a plugin, or a panic in a Rust library
        return Ending.RAISED, describe(error)


def _end_with_worker(lifeline: int) -> None:
    """End this process when its worker dies, even in the middle of a job.

    On Linux `lifeline` is a pipe to which the worker never writes. When it closes, the kernel kills this process and
    any that a plugin has started, whatever they are doing. Elsewhere it is the worker's process id.
    """
    if sys.platform == "linux":
        import fcntl
        import select

        os.set_inheritable(lifeline, False)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        poll = select.poll()
        poll.register(lifeline)
        if poll.poll(0):  # it has closed already
            os._exit(0)
    else:
        import psutil

        def exit_after_worker() -> None:
            with suppress(psutil.Error):
                psutil.Process(lifeline).wait()
            os._exit(0)

        threading.Thread(target=exit_after_worker, daemon=True).start()
