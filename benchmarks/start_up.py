"""How soon short commands answer, beside what it takes to import the largest library that they use.

Usage: python -m benchmarks.start_up CRAWL_FILE      Of a crawl that has run.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import measure
from tests.support.product import BIN

ROUNDS = 15


def main(crawl_file: Path) -> None:
    commands = {
        "python -c 'import sqlalchemy'": [sys.executable, "-c", "import sqlalchemy"],
        "silkline --help": [BIN / "silkline", "--help"],
        "silkline status": [BIN / "silkline", "status", crawl_file.absolute()],
    }
    with tempfile.TemporaryDirectory() as folder:
        rounds = [[measure(command, Path(folder)).seconds for command in commands.values()] for _ in range(ROUNDS)]
    medians = [median(times) for times in zip(*rounds, strict=True)]
    print("| Command | Time | Ratio |\n|---|---|---|")
    for name, seconds in zip(commands, medians, strict=True):
        print(f"| `{name}` | {seconds:.2f} s | {seconds / medians[0]:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else sys.exit(__doc__))
