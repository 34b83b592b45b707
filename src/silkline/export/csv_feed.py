"""Scrapy's CSV feed (`-o pages.csv`), made safe to open in a spreadsheet."""

import csv
import json
from collections.abc import Iterable
from typing import Any

from scrapy.exporters import CsvItemExporter
from scrapy.utils.serialize import ScrapyJSONEncoder

from silkline.export.records import field_cells
from silkline.text import csv_cell


class SafeCsvExporter(CsvItemExporter):
    """Quotes every cell, writes lists and objects as JSON, and escapes text that a spreadsheet would run as a formula.

    The feed's `fields` option can name one of a page's fields as `fields.NAME`, as in `silkline export`.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **{"quoting": csv.QUOTE_ALL, **options})
        self._has_chosen_columns = bool(self.fields_to_export)

    def export_item(self, item: Any) -> None:
        if self._has_chosen_columns and isinstance(item, dict) and isinstance(item.get("fields"), dict):
            item = field_cells(item["fields"]) | item
        super().export_item(item)

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        value = field["serializer"](value) if "serializer" in field else value
        if isinstance(value, bytes):
            return value.decode(self.encoding or "utf-8", "replace")
        # A project's own items may hold dates, decimals, sets and other items.
        return value if isinstance(value, str) else json.loads(_Encoder().encode(value))

    def _build_row(self, values: Iterable[Any]) -> Iterable[str]:
        """Format the cells of a row. Scrapy passes the header through here too."""
        return map(csv_cell, values)


class _Encoder(ScrapyJSONEncoder):
    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return str(o)  # as Scrapy's own CSV exporter does
