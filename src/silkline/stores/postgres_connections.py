"""Turns a PostgreSQL URL into connection parameters and a label, and checks the pool's connections."""

import re
import selectors
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

from sqlalchemy import Engine, event, exc

from silkline.errors import StoreError, UsageError
from silkline.model.postgres_urls import PASSWORD_HINT, libpq_url

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # one system call, where epoll takes four


def parameters_of(url: str) -> dict[str, str]:
    """Return libpq's connection parameters. Raise `UsageError`, which never quotes the URL, if it is invalid."""
    if find_spec("psycopg") is None:
        raise UsageError('A PostgreSQL store needs psycopg. Install silkline with its extra "postgresql".')
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        if not (spelt := libpq_url(url)):
            raise UsageError(f"A PostgreSQL URL is postgresql://user:password@host:port/database. {PASSWORD_HINT}")
        parameters = {name: str(value) for name, value in conninfo_to_dict(spelt).items()}
    except (ProgrammingError, UnicodeError) as error:
        raise UsageError(_describe_mistake(str(error))) from None
    if not re.fullmatch(r"[\d,]*", parameters.get("port", "")):
        raise UsageError(_describe_mistake(""))
    return parameters


def label_of(parameters: Mapping[str, str]) -> str:
    """Return a URL for messages, which says where the database is and holds no secret."""
    login = parameters.get("user", "") + (":***" if "password" in parameters else "")
    hosts, ports = (parameters.get(name, "").split(",") for name in ("host", "port"))
    ports *= len(hosts) if len(ports) == 1 else 1
    shown = ["hostaddr", "service"]
    if len(hosts) == len(ports) and all(host[:1] not in ("", "/", "@") for host in hosts):
        addresses = ",".join(map(_address, hosts, ports))
    else:
        addresses, shown = "", ["host", "port", *shown]
    query = "&".join(f"{name}={parameters[name]}" for name in shown if name in parameters)
    path = f"/{parameters['dbname']}" if "dbname" in parameters else ""
    return f"postgresql://{login and login + '@'}{addresses}{path}{query and '?' + query}"


def check_connections(engine: Engine, label: str) -> None:
    """Refuse a database that is not in UTF8, and replace connections that the server has closed.

    Neither check sends anything to the server.
    """

    @event.listens_for(engine, "connect", insert=True)
    def require_utf8(connection: Any, _record: Any) -> None:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            connection.close()
            raise StoreError(
                f"The store {label} has the encoding {encoding}, and pages need UTF8. Make another database with "
                "`CREATE DATABASE NAME TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'`. pg_dump can copy a crawl there."
            )

    @event.listens_for(engine, "checkout")
    def replace_if_closed(connection: Any, record: Any, _proxy: Any) -> None:
        # All that a server sends to an idle session is its end.
        if record.info.get("was_used") and (connection.closed or _has_input(connection.fileno())):
            raise exc.DisconnectionError
        record.info["was_used"] = True


def _has_input(socket: int) -> bool:
    with _Selector() as selector:
        selector.register(socket, selectors.EVENT_READ)
        return bool(selector.select(0))


def _address(host: str, port: str) -> str:
    return (f"[{host}]" if ":" in host else host) + (port and f":{port}")


def _describe_mistake(message: str) -> str:
    """Explain libpq's complaint without repeating it, since it may quote a part of a password."""
    from psycopg.pq import Conninfo

    if unknown := re.search(r'query parameter: "(.*)"', message):
        known = get_close_matches(unknown[1], [option.keyword.decode() for option in Conninfo.parse(b"")], 1, 0.8)
        return "The PostgreSQL URL has a parameter that libpq does not know." + "".join(
            f' Did you mean "{name}"?' for name in known
        )
    return "The PostgreSQL URL has a host, a port or a parameter that cannot be read."
