"""What the manual promises, and what the code offers, are the same."""

import ast
import importlib
import inspect
import re
from collections import defaultdict
from importlib.metadata import distribution
from itertools import groupby

import pytest
from scrapy.settings import Settings, default_settings

from silkline import addons, signals
from silkline.crawl.scrapy_settings import install_components
from silkline.deduplicator import Deduplicator, SilklineError
from silkline.rules.schema import Plugins
from tests.support.manual_pages import PAGES, quoted, rows, section
from tests.support.product import ROOT

API, SETTINGS = "docs/api.md", "docs/settings.md"
MODULES = re.findall(r"^## `(.+)`", PAGES[API], re.M)

# Without an underscore, since silkline's other modules or Scrapy use them, but not promised.
INTERNAL_MEMBERS = {
    "Page": {"emphasis", "is_assembled", "validators"},
    "Evidence": {"latest_parents", "nearby_count", "nearby_leaning"},
    "SilklineError": {"exit_status"},
    "UsageError": {"exit_status"},
    "FocusedSpider": {"from_crawler", "parse", "update_settings"},
    "FocusedCrawl": {"update_pre_crawler_settings"},
    "DurableScheduler": {"update_settings"},
    "Duplicates": {"update_settings"},
}
# Given to Scrapy where there is no project whose settings they could change.
INTERNAL_SETTINGS = {"SILKLINE_CLI", "RETRY_EXCEPTIONS"}  # the second is only trimmed, and keeps Scrapy's meaning


def promised(module):
    """Each name in the module's tables, with its members: `field`, or `method(parameters)`."""
    members, name = defaultdict(set), None
    for first, second, _ in rows(section(API, f"## `{module}`")):
        name = first.strip("`") or name
        members[name].update(quoted(second))
    return members


def offered(value, name):
    member = getattr(value, name)
    if not inspect.isfunction(member):
        return name
    _, *parameters = inspect.signature(member).parameters.values()
    return name + str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


@pytest.mark.parametrize("module", MODULES)
def test_a_public_module_has_the_documented_names_members_and_signatures(module):
    names, code = promised(module), importlib.import_module(module)
    assert sorted(names) == sorted(code.__all__)
    for name, members in names.items():
        value = getattr(code, name)
        own = {each for each in getattr(value, "__dict__", ()) if not each.startswith("_")}
        special = {each.partition("(")[0] for each in members if each.startswith("__")}
        assert {offered(value, each) for each in (own | special) - INTERNAL_MEMBERS.get(name, set())} == members


def test_the_entry_points_are_the_documented_ones():
    table = {group.strip("`"): sorted(quoted(names)) for group, names in rows(section(API, "## Entry points"))}
    installed = distribution("silkline").entry_points
    groups = [f"silkline.{key}" for key in Plugins.model_fields]
    assert table == {group: sorted(installed.select(group=group).names) for group in groups}


def test_the_manual_uses_only_what_is_public():
    public = {f"{module}.{name}" for module in MODULES for name in promised(module)}
    public |= {*MODULES, "silkline.__version__", *(f"silkline.{key}" for key in Plugins.model_fields)}
    for name, text in PAGES.items():
        used = set(re.findall(r"""[`"](silkline(?:\.\w+)+)[`"]""", text))
        for module, names in re.findall(r"^from (silkline\S*) import (.+)", text, re.M):
            used |= {f"{module}.{each}" for each in names.split(", ")}
        assert used <= public or name == "docs/architecture.md", name


def test_a_store_that_cannot_be_opened_raises_the_documented_error(tmp_path):
    (tmp_path / "notes").write_text("This is no database. " * 50)
    for store in (tmp_path / "notes", tmp_path / "notes/texts.db", tmp_path, "mysql://localhost/texts"):
        with pytest.raises(SilklineError):
            Deduplicator(store)


@pytest.fixture(scope="module")
def nodes():
    folders = ("src", "middlewares", "pipelines", "rules", "schedulers", "spiders")
    sources = (path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))
    worth_parsing = filter(re.compile(r"""["'][A-Z][A-Z0-9_]+["']|signals""").search, sources)
    return [node for source in worth_parsing for node in ast.walk(ast.parse(source))]


def test_the_settings_and_variables_in_the_source_are_the_documented_ones(nodes):
    def is_name(node):
        return isinstance(node, ast.Constant) and re.fullmatch(r"[A-Z][A-Z0-9_]+", str(node.value))

    looked_up = [(node.value, node.slice) for node in nodes if isinstance(node, ast.Subscript)]
    looked_up += [(node.func, node.args[0]) for node in nodes if isinstance(node, ast.Call) and node.args]
    used = {key.value for of, key in looked_up if is_name(key) and re.search("settings|env", ast.unparse(of))}
    names = {node.value for node in nodes if is_name(node)}
    used |= {name for name in names if name.startswith("SILKLINE_") or name in vars(default_settings)}
    documented = {each for each in quoted(PAGES[SETTINGS]) if re.fullmatch(r"[A-Z]+_[A-Z_]+|SCHEDULER", each)}
    ignored = set(quoted(section(SETTINGS, "### Settings that have no effect")))
    # These modules check the crawl file's values for settings that keep Scrapy's meaning.
    checks = "".join(path.read_text() for path in (ROOT / "src/silkline/crawl").glob("*section*.py"))
    checked = set(re.findall(r"\w+", checks)) & vars(default_settings).keys()
    assert used - checked - INTERNAL_SETTINGS - documented == set()
    assert documented - ignored - used == set()


def test_the_signals_in_the_source_are_the_documented_ones(nodes):
    calls = [node for node in nodes if isinstance(node, ast.Call) and len(node.args) == 2]
    heard = {call.args[1].attr for call in calls if ast.unparse(call.func).endswith("signals.connect")}
    sent = {f"silkline.signals.{name}" for name, value in vars(signals).items() if type(value) is object}
    assert {name for row in rows(section(SETTINGS, "## Signals")) for name in quoted(row[0])} == heard | sent


def test_the_components_have_the_documented_order():
    keys = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES")
    for name, *cells in rows(section(SETTINGS, "### Order of components").partition("\n## ")[0]):
        settings = Settings({f"{key}_BASE": {} for key in keys}, "default")
        getattr(getattr(addons, name.strip("`"))(), "update_settings", install_components)(settings)
        for key, cell in zip(keys, cells, strict=True):
            orders = sorted(settings.getwithbase(key).values())
            ranges = [list(run) for _, run in groupby(orders, key=lambda order: order > 1000)]
            assert ", ".join(" to ".join(map(str, sorted({run[0], run[-1]}))) for run in ranges) == cell
