"""Scrapy's CSV feed."""

import csv
import io
from datetime import date
from decimal import Decimal

from scrapy import Field, Item

from silkline.export.csv_feed import SafeCsvExporter


def rows_of(*items, **options):
    exporter = SafeCsvExporter(file := io.BytesIO(), **options)
    for item in items:
        exporter.export_item(item)
    exporter.finish_exporting()
    return list(csv.reader(io.StringIO(file.getvalue().decode())))


def test_lists_and_objects_are_json_and_no_cell_or_header_would_run():
    item = {"fields": {"tags": ["é", 1, None]}, "=sum": "@home", "debt": -3, "none": None}
    assert rows_of(item) == [["fields", "'=sum", "debt", "none"], ['{"tags": ["é", 1, null]}', "'@home", "-3", ""]]


def test_a_field_can_be_chosen_as_a_column():
    items = [{"url": "a", "fields": {"a.b": value}} for value in ([1], "=1", False)] + [{"url": "b"}]
    rows = rows_of(*items, fields_to_export=["url", "fields.a.b"])
    assert rows == [["url", "fields.a.b"], ["a", "[1]"], ["a", "'=1"], ["a", "false"], ["b", ""]]


def test_a_projects_own_item_may_have_serializers_and_values_that_are_not_json():
    class Offer(Item):
        name = Field(serializer=str.upper)
        price, days, code = Field(), Field(), Field()

    header, row = rows_of(Offer(name="=tea", price=Decimal("1.50"), days=[date(2024, 5, 1)], code=b"+1"))
    assert dict(zip(header, row, strict=True)) == {
        "name": "'=TEA",
        "price": "1.50",
        "days": '["2024-05-01"]',
        "code": "'+1",
    }
