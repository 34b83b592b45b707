"""Opens a command's output file safely."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from silkline.crawl.storage import embedded_file, store_file
from silkline.errors import SilklineError
from silkline.rules.crawl_file import CrawlFile


def is_crawl_owned(path: Path, crawl_file: CrawlFile) -> bool:
    """Decide whether `path` is the crawl file, a seed file or a store file, which output must not overwrite."""
    inputs = [crawl_file.path, *(seed.file for seed in crawl_file.options.seeds if seed.file)]
    stores = [each.resolve() for each in (embedded_file(crawl_file), store_file(crawl_file)) if each]
    in_store = re.sub("-(wal|shm)$", "", str(path.resolve())) in map(str, stores)
    return in_store or path.resolve() in [each.resolve() for each in inputs]


@contextmanager
def open_output(output: Path | None) -> Iterator[BinaryIO]:
    """Open `output` for writing, or standard output for None. A regular file is replaced atomically on success."""
    try:
        if output is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        is_stream = output.exists() and not output.is_file()
        partial = output if is_stream else output.with_name(f"{output.name}.part")
        try:
            with partial.open("wb") as file:
                yield file
            if not is_stream:
                partial.replace(output)
        finally:
            if not is_stream:
                partial.unlink(missing_ok=True)
    except BrokenPipeError:  # as in `| head`; typer ends quietly
        raise
    except OSError as error:
        raise SilklineError(f"{output or 'The export'} cannot be written: {error.strerror}.") from None
