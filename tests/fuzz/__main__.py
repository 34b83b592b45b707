"""Runs the targets. The smallest input for each kind of fault is saved, and the exit status is then 1."""

import argparse
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.fuzz.mutation import mutated
from tests.fuzz.targets import TARGETS

_TOO_SLOW = 1.5  # seconds of CPU for one input


class TooSlow(BaseException):
    pass


def _give_up(*_):
    raise TooSlow


def faults_of(name, seconds, first_seed, folder):
    """The smallest input for each exception and place, and how many inputs were tried."""
    target, faults, end = TARGETS[name], {}, time.process_time() + seconds
    count = 0
    while time.process_time() < end:
        count += 1
        data = mutated(target.samples, first_seed + count)
        try:
            signal.setitimer(signal.ITIMER_PROF, _TOO_SLOW if count > 1 else 0)  # the first one pays for imports
            target.run(data, folder)
        except (Exception, TooSlow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((each for each in reversed(frames) if "/silkline/" in each.filename), frames[-1])
            fault = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            faults[fault] = min(faults.get(fault, data), data, key=len)
        signal.setitimer(signal.ITIMER_PROF, 0)
    return faults, count


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--seconds", type=float, default=10, help="of CPU, for each target")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    signal.signal(signal.SIGPROF, _give_up)
    folder, found = Path(tempfile.mkdtemp(prefix="silkline-fuzz-")), 0
    for name in arguments.targets or TARGETS:
        faults, count = faults_of(name, arguments.seconds, arguments.seed << 32, folder)
        print(f"{name}: {count:,} inputs", flush=True)
        for fault, data in faults.items():
            found += 1
            (path := folder / f"{name}-{found}").write_bytes(data)
            print(f"  {fault}: {path}", flush=True)
    return bool(found)


sys.exit(main())
