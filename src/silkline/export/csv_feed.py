"""Scrapy's CSV feed (`-o pages.csv`), made safe to open in a spreadsheet."""

import csv
from typing import Any

from scrapy.exporters import CsvItemExporter

from silkline.text import csv_cell


class SafeCsvExporter(CsvItemExporter):
    """Quotes every cell, and escapes text that a spreadsheet would run as a formula."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **{"quoting": csv.QUOTE_ALL, **options})

    def serialize_field(self, field: Any, name: str, value: Any) -> str:
        return csv_cell(value)
