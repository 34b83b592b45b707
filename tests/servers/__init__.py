"""Real servers to test against, each on a free loopback port and gone without trace once closed."""

from tests.servers.opensearch import OpenSearch
from tests.servers.postgres import Postgres
from tests.servers.process import NotInstalled
from tests.servers.search_proxy import SearchProxy

__all__ = ["NotInstalled", "OpenSearch", "Postgres", "SearchProxy"]
