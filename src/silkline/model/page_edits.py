"""Applies the edits that the user's pipelines make to a page, and keeps them when the page is read again."""

from typing import Any

from silkline.model.pages import Page
from silkline.model.readings import Block, Reading

EDITED = "edited"
"""The key of `details` that lists what pipelines changed: `title`, `text` and `fields.NAME`."""

_FIELD_PREFIX = "fields."
_ABSENT = object()


def apply_edits(page: Page, reading: Reading | None, *, title: str, text: str, fields: dict[str, Any]) -> None:
    """Give the page and its reading these values, and list in `details` the ones that differ."""
    edited = [name for name, value in (("title", title), ("text", text)) if value != getattr(page, name)]
    names = {**page.fields, **fields}
    edited += [_FIELD_PREFIX + name for name in names if fields.get(name, _ABSENT) != page.fields.get(name, _ABSENT)]
    if not edited:
        return
    if text != page.text:
        _replace_text(page, reading, text)
    page.title, page.fields, page.details = title, fields, page.details | {EDITED: edited}
    if reading:
        reading.title, reading.fields = title, fields


def keep_edits(stored: Page, page: Page, reading: Reading | None) -> None:
    """Copy what pipelines changed in `stored` to `page`, a new reading of the same response."""
    edited = stored.details.get(EDITED, ())
    kept_fields = {name.removeprefix(_FIELD_PREFIX) for name in edited if name.startswith(_FIELD_PREFIX)}
    fields = {name: value for name, value in page.fields.items() if name not in kept_fields}
    fields |= {name: value for name, value in stored.fields.items() if name in kept_fields}
    title, text = (stored if "title" in edited else page).title, (stored if "text" in edited else page).text
    apply_edits(page, reading, title=title, text=text, fields=fields)
    if edited:
        page.details = page.details | {EDITED: edited}


def _replace_text(page: Page, reading: Reading | None, text: str) -> None:
    """Replace the text, and drop the headings and emphasised phrases that it no longer has."""
    lines = text.split("\n")
    known_lines = set(lines)
    page.text = text
    page.headings = [(level, heading) for level, heading in page.headings if heading in known_lines]
    page.emphasis = [phrase for phrase in page.emphasis if phrase in text]
    if reading:
        blocks = {block.text: block for block in reading.blocks}
        reading.blocks = [blocks.get(line) or Block(line) for line in lines if line.strip()]
