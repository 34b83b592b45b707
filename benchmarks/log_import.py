"""How the time and the memory of `silkline import-log` grow with the log.

python -m benchmarks.log_import
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.measure import measure

SILKLINE = str(Path(sys.executable).with_name("silkline"))
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def lines(count: int) -> Iterator[str]:
    """Half are page views. New visitors keep coming, and a tenth of the views have a URL of their own."""
    random = Random(1)
    for n in range(count):
        stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(1_700_000_000 + n // 5))
        page = f"/articles/{int(20_000 ** random.random())}" + (f"?token={n}" if random.random() < 0.1 else "")
        target, visitor = "/static/site.css" if n % 2 else page, n // 10 + random.randrange(100)
        address = f"2001:db8::{visitor >> 16:x}:{visitor & 0xFFFF:x}"
        yield f'{address} - - [{stamp}] "GET {target} HTTP/1.1" 200 512 "-" "{BROWSER}"\n'


def main() -> None:
    print("| Lines | Import | CPU | Peak memory | `visits` | Its peak memory |\n|---|---|---|---|---|---|")
    imports = []
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "crawl.yaml").write_text("seeds: [https://example.com/]\n")
            with (folder / "access.log").open("w") as log:
                log.writelines(lines(count))
            cost = measure([SILKLINE, "import-log", "crawl.yaml", "access.log", "--site", "example.com"], folder)
            report = measure([SILKLINE, "visits", "crawl.yaml"], folder)
        imports.append(cost)
        figures = f"{cost.seconds:.1f} s | {cost.cpu:.1f} s | {cost.peak_mb:.0f} MB"
        print(f"| {count:,} | {figures} | {report.seconds:.1f} s | {report.peak_mb:.0f} MB |")
    seconds, cpu, memory = (large / small for small, large in zip(*imports, strict=True))
    print(f"Ten times the lines: {seconds:.1f} times the time, {cpu:.1f} times the CPU, {memory:.2f} times the memory")


if __name__ == "__main__":
    main()
