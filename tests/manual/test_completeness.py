"""The manual covers every key, table, command and option, and its links resolve."""

import re
import shlex

import typer

from silkline.cli.app import app
from silkline.rules.section import ConfigSection
from silkline.stores.tables import metadata
from tests.support.manual_pages import PAGES, quoted, rows, section
from tests.support.product import ROOT

COMMANDS = typer.main.get_command(app).commands


def test_every_key_of_the_crawl_file_is_documented():
    def keys(model):
        yield from (field.alias or name for name, field in model.model_fields.items())
        for each in model.__subclasses__():
            yield from keys(each)

    assert {key for key in keys(ConfigSection) if not any(f"`{key}`" in text for text in PAGES.values())} == set()


def test_the_architecture_lists_the_stores_tables():
    listed = [name for row in rows(section("docs/architecture.md", "## The store")) for name in quoted(row[0])]
    assert sorted(listed) == sorted(metadata.tables)


def options_of(command):
    return {option for each in command.params if not each.hidden for option in each.opts if option.startswith("--")}


def test_every_command_and_option_is_documented():
    for name, command in COMMANDS.items():
        text = PAGES["docs/commands.md"].split(f"## silkline {name}")[1].split("\n## ")[0]
        assert [option for option in options_of(command) if option not in text] == []


def test_every_command_line_in_the_manual_has_a_real_command_and_options():
    for name, text in PAGES.items():
        for verb, rest in re.findall(r"(?:^    |^\$ |`)silkline ([a-z-]+)([^`|#\n]*)", text, re.M):
            known = options_of(COMMANDS[verb]) if verb[0] != "-" else set()
            assert {word for word in shlex.split(rest) if word.startswith("--")} <= known, (name, verb, rest)


def test_the_readme_leads_to_every_page():
    assert [name for name in PAGES if f"]({name}" not in PAGES["README.md"]] == ["README.md"]


def test_links_between_pages_lead_somewhere():
    def leads_somewhere(name, target, anchor):
        path = (ROOT / name).parent / target if target else ROOT / name
        if not (anchor and path.exists()):
            return path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
        return anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]

    link = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
    links = [(name, *found) for name, text in PAGES.items() for found in link.findall(text)]
    assert [each for each in links if not leads_somewhere(*each)] == []
