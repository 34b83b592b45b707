"""Finds the plugins that a crawl file names, validates their options and instantiates them."""

import inspect
import logging
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, Field, ValidationError, create_model

from silkline.errors import UsageError, describe
from silkline.plugins import DocumentReader, LinkFilter, LinkScorer, PageClassifier, PageSink, RevisitPolicy
from silkline.rules.crawl_file import CrawlFile
from silkline.rules.messages import key_path, suggest, usage_error
from silkline.rules.schema import PluginUse
from silkline.rules.values import expand_variables
from silkline.rules.yaml_source import Location

logger = logging.getLogger(__name__)

_Plugin = TypeVar("_Plugin")

# A changed digest counts as an edit of the crawl file. These are pinned, so that an upgrade is not one.
_BUILT_IN_DIGESTS = {
    "topic": "5fd39f34eedf3c241ca6253893fd0ea181946c39ba58ff5b9aa5440da79c3a94",
    "pdf": "ea147236e37f340dba1ce4e350289785a7712b6280a5abfb8d14f8e026cb166c",
    "docx": "9192db71c312b6582fb5d3a8aff639f6c897bd0702bdd751b479f7262b14c4e4",
    "text": "44e3688333d58fda5cf94a9d79e2b3e381def137fa20039693eb9e8e52c02453",
}


@dataclass
class Loaded(Generic[_Plugin]):
    """A plugin instance, with its configured name, its digest and a count of its failures."""

    name: str
    plugin: _Plugin
    digest: str  # of its code and its options
    faults: int = 0
    build: Callable[[], _Plugin] | None = None  # creates another instance; picklable, for use in another process

    def record_failure(self, kind: str, url: str, error: BaseException) -> str:
        """Record an exception from the plugin, and return the reason to store on the link.

        The first failure is also logged as a warning, so that it is not missed.
        """
        reason = self.record_described_failure(kind, url, describe(error))
        logger.debug("On %s, %s", url, reason, exc_info=error)
        return reason

    def record_described_failure(self, kind: str, url: str, description: str) -> str:
        """Like `record_failure`, for an error that is known only by its description, as from another process."""
        self.faults += 1
        reason = f"the {kind} {self.name} raised {description}"
        if self.faults == 1:
            logger.warning("On %s, %s. That costs this URL alone; `silkline status` counts any more.", url, reason)
        return reason


def load_link_filters(crawl_file: CrawlFile) -> list[Loaded[LinkFilter]]:
    return _load_all(crawl_file, "link_filters", "reject")


def load_page_sinks(crawl_file: CrawlFile) -> list[Loaded[PageSink]]:
    return _load_all(crawl_file, "page_sinks", "write")


def load_listeners(crawl_file: CrawlFile) -> list[Loaded[Any]]:
    return _load_all(crawl_file, "listeners", "site_paused")


def load_document_readers(crawl_file: CrawlFile) -> list[Loaded[DocumentReader]]:
    readers = _load_all(crawl_file, "document_readers", "read")
    for position, loaded in enumerate(readers):
        types = getattr(loaded.plugin, "content_types", None)
        if not (isinstance(types, list | tuple | set | frozenset) and types and all("/" in str(t) for t in types)):
            location = ("plugins", "document_readers", position)
            raise UsageError(
                f'{crawl_file.source.place(location)}: {key_path(location)}: "{loaded.name}" must list the types '
                'that it reads, as in: content_types = ["text/csv"]'
            )
    return readers


def load_revisit_policy(crawl_file: CrawlFile) -> Loaded[RevisitPolicy]:
    return _load(crawl_file, crawl_file.options.plugins.revisit_policy, ("plugins", "revisit_policy"), ["interval"])


def load_page_classifier(crawl_file: CrawlFile) -> Loaded[PageClassifier]:
    use = crawl_file.options.plugins.page_classifier
    return _load(crawl_file, use, ("plugins", "page_classifier"), ["fit", "relevance"])


def load_link_scorer(crawl_file: CrawlFile) -> Loaded[LinkScorer] | None:
    use = crawl_file.options.plugins.link_scorer
    return _load(crawl_file, use, ("plugins", "link_scorer"), ["score"]) if use else None


def make_importable(folder: Path) -> None:
    """Let the modules beside a crawl file be imported."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that a file beside the crawl file cannot shadow a library


def _load_all(crawl_file: CrawlFile, kind: str, method: str) -> list[Loaded[Any]]:
    uses = enumerate(getattr(crawl_file.options.plugins, kind))
    return [_load(crawl_file, use, ("plugins", kind, position), [method]) for position, use in uses]


def _load(crawl_file: CrawlFile, use: PluginUse, location: Location, methods: list[str]) -> Loaded[Any]:
    try:
        plugin_class = _find(use.use, str(location[1]), crawl_file.folder)
        for method in methods:
            if not (inspect.isclass(plugin_class) and callable(getattr(plugin_class, method, None))):
                raise LookupError(f'"{use.use}" is not a class with a {method}() method.')
        if any(inspect.iscoroutinefunction(getattr(plugin_class, name, None)) for name in (*methods, "open", "close")):
            raise LookupError(
                f'"{use.use}" has an async method. Use plain def: plugins run in a thread, and may block.'
            )
        build = partial(plugin_class, **_options(crawl_file, plugin_class, use, location))
        plugin = build()
    except UsageError:
        raise
    except Exception as error:
        cause = error.args[0] if type(error) is LookupError else f'"{use.use}" did not load: {describe(error)}'
        raise UsageError(f"{crawl_file.source.place(location)}: {key_path(location)}: {cause}") from None
    return Loaded(use.use, plugin, _digest(plugin_class, use), build=build)


def _find(name: str, kind: str, folder: Path) -> Any:
    installed = entry_points(group=f"silkline.{kind}")
    if name in installed.names:
        return installed[name].load()
    if "." not in name and ":" not in name:
        names = sorted(installed.names)
        choices = ", or ".join([*names, "a dotted path such as myplugins.MyClass"])
        hint = suggest(name, names) or f"Use {choices}."
        raise LookupError(f'no plugin is called "{name}". {hint}')
    make_importable(folder)
    return pkgutil.resolve_name(name)


def _options(crawl_file: CrawlFile, plugin_class: type, use: PluginUse, location: Location) -> dict[str, Any]:
    """Validate the plugin's options against its constructor's parameters, and return them as keyword arguments."""
    parameters = inspect.signature(plugin_class, eval_str=True).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    fields: dict[str, Any] = {
        # Aliased, because pydantic reserves names such as "schema" and "json".
        f"option_{each.name}": (
            Any if each.annotation is each.empty else each.annotation,
            Field(... if each.default is each.empty else each.default, alias=each.name),
        )
        for each in named
    }
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    config = ConfigDict(
        extra="allow" if takes_any else "forbid", arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )
    model = create_model("Options", __config__=config, **fields)
    try:
        checked = model.model_validate(expand_variables(use.options))
    except ValidationError as error:
        raise usage_error(crawl_file.source, model, error, (*location, "options")) from None
    options = {each.name: getattr(checked, f"option_{each.name}") for each in named} | (checked.model_extra or {})
    return {
        name: crawl_file.folder / value.expanduser() if isinstance(value, Path) else value
        for name, value in options.items()
    }


def _digest(plugin_class: type, use: PluginUse) -> str:
    if plugin_class.__module__.startswith("silkline.") and use.use in _BUILT_IN_DIGESTS and not use.options:
        return _BUILT_IN_DIGESTS[use.use]
    file = getattr(inspect.getmodule(plugin_class), "__file__", None)
    code = Path(file).read_bytes() if file and Path(file).is_file() else b""
    return sha256(code + use.model_dump_json().encode()).hexdigest()
