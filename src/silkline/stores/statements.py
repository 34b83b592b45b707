"""Statement builders that hide the differences between SQLite and PostgreSQL."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, Union

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    Subquery,
    Table,
    Text,
    bindparam,
    cast,
    literal_column,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

Insert = Union[sqlite.Insert, "postgresql.Insert"]
_Statement = TypeVar("_Statement", bound=Executable)


def dialect_insert(connection: Connection) -> Callable[[Table], Insert]:
    """Return the dialect's own `insert`, which supports ON CONFLICT."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert
    from sqlalchemy.dialects import postgresql

    return postgresql.insert


def for_dialect(build: Callable[[Callable[[Table], Insert]], _Statement]) -> Callable[[Connection], _Statement]:
    """Return a function that returns the statement for a connection, building it once for each dialect."""
    built = cache(build)
    return lambda connection: built(dialect_insert(connection))


def upsert(table: Table, keep: Sequence[str] = (), **values: ColumnElement[Any]) -> Callable[[Connection], Insert]:
    """Build an INSERT that overwrites any row with the same primary key, except for the `keep` columns.

    `values` are expressions for the columns that are not given as parameters.
    """

    def build(insert: Callable[[Table], Insert]) -> Insert:
        statement = insert(table).values(values) if values else insert(table)
        names = [column.name for column in table.c if not column.primary_key and column.name not in keep]
        others = {name: statement.excluded[name] for name in names}
        return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)

    return for_dialect(build)


def batch(**columns: type[TypeEngine[Any]]) -> Subquery:
    """Return a subquery with these columns over the rows in the parameter `batch`, which `pack` encodes.

    Thousands of rows then take one call to the driver. With `executemany`, SQLite would release the GIL for each row,
    and wait for the HTML parser to give it back.
    """
    rows = _JsonRows(bindparam("batch", type_=Text)).table_valued("value")
    cells = [cast(_Cell(rows.c.value, n), kind).label(name) for n, (name, kind) in enumerate(columns.items())]
    return select(*cells).subquery()


def listed(kind: type[TypeEngine[Any]]) -> Select[Any]:
    """Select the values of the parameter `batch`, packed as a flat list. For one column this is faster than `batch`."""
    values = _JsonValues(bindparam("batch", type_=Text)).table_valued("value")
    return select(cast(values.c.value, kind))


def among(column: ColumnElement[Any], values: Select[Any]) -> ColumnElement[bool]:
    """Return `column IN (values)` in a form that uses the column's index, whatever the planner's statistics say."""
    return _Among(column, values.scalar_subquery()).as_comparison(1, 2)


def pack(rows: Iterable[object]) -> str:
    """Encode rows or values as the JSON parameter that `batch` and `listed` read."""
    return json.dumps(list(rows), ensure_ascii=False, check_circular=False, separators=(",", ":"))


class _JsonRows(FunctionElement[Any]):
    name = "json_rows"
    inherit_cache = True


class _JsonValues(FunctionElement[Any]):
    name = "json_values"
    inherit_cache = True


class _Among(FunctionElement[bool]):
    name = "among"
    inherit_cache = True


class _Cell(FunctionElement[Any]):
    name = "json_cell"
    inherit_cache = True

    def __init__(self, row: ColumnElement[Any], position: int) -> None:
        super().__init__(row, literal_column(str(position)))


@compiles(_JsonRows)
def _json_rows(element: _JsonRows, compiler: SQLCompiler, **options: Any) -> str:
    argument = compiler.process(element.clauses, **options)
    return f"json_each({argument})" if compiler.dialect.name == "sqlite" else f"json_array_elements({argument}::json)"


@compiles(_JsonValues)
def _json_values(element: _JsonValues, compiler: SQLCompiler, **options: Any) -> str:
    argument = compiler.process(element.clauses, **options)
    is_sqlite = compiler.dialect.name == "sqlite"
    return f"json_each({argument})" if is_sqlite else f"json_array_elements_text({argument}::json)"


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN {values}" if compiler.dialect.name == "sqlite" else f"{column} = ANY(ARRAY{values})"


@compiles(_Cell)
def _cell(element: _Cell, compiler: SQLCompiler, **options: Any) -> str:
    row, position = (compiler.process(clause, **options) for clause in element.clauses)
    return f"json_extract({row}, '$[{position}]')" if compiler.dialect.name == "sqlite" else f"({row} ->> {position})"
