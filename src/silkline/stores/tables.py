"""The tables, for SQLite and PostgreSQL alike. A change here needs a migration in migrations/versions.

Times are seconds since 1970 on the database's clock. `site` is a reversed host name.
"""

import secrets
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
    text,
)
from sqlalchemy.types import TypeEngine

from silkline.model.links import State

metadata = MetaData()

RowId = BigInteger().with_variant(Integer, "sqlite")  # SQLite auto-increments only INTEGER

# A query uses a partial index only if it spells the condition the same way, with no parameter in it.
READY = text("links.state = 'queued' AND links.due_at IS NULL")
HELD = text("links.trap IS NOT NULL AND links.state = 'rejected'")
FRESH = text("links.fresh AND links.state = 'queued' AND links.due_at IS NULL")
NOT_A_HUB = text("checks.traffic <> 'Freshness-CHK'")
FOR_NEXT_RUN = text("links.retry = 'run'")


def _required(name: str, kind: type[TypeEngine[Any]] | TypeEngine[Any], default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=None if default is None else text(default))


def _partial_index(name: str, *columns: str, where: str) -> Index:
    index = Index(name, *columns)

    # Set late, because naming a dialect imports it, which would slow commands that use the other database.
    @event.listens_for(index, "before_create")
    def restrict(_: Index, connection: Connection, **__: object) -> None:
        index.dialect_options[connection.dialect.name]["where"] = text(where)

    return index


crawls = Table(
    "crawls",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    # Digests of the crawl file that the stored links and pages conform to.
    Column("judging_digest", Text),
    Column("access_digest", Text),
    Column("reading_digest", Text),
    Column("seeds_digest", Text),
    _required("seed_count", BigInteger, "0"),
    Column("search_index", Text),
    Column("components_digest", Text),  # of the user's Scrapy components, which may have dropped pages
    _required("run_began_at", Double, "0"),
    _required("run_pages", BigInteger, "0"),
    _required("last_cursor", BigInteger, "0"),
    Column("planning_digest", Text),
    Column("topic_digest", Text),
    _required("corrected", Boolean, "false"),  # a label was corrected since the pages were last classified
    _required("examples_version", BigInteger, "0"),
    _required("run_harvest", Text, "''"),  # for each recent page, "1" if on topic, else "0"
    _required("run_watches", Boolean, "false"),
    _required("run_checks", BigInteger, "0"),  # those of `run_pages` that were fetched before
    _required("history", JSON, "'[]'"),  # of page changes, pooled over all pages
    Column("ranked_at", Double),
    # The last link id whose grade or next visit reflects the ranking; NULL when all do.
    Column("taken_up_to", BigInteger),
    Column("salt", Text, default=lambda: secrets.token_hex(16)),  # for hashing visitor ids
)

workers = Table(
    "workers",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _required("crawl_id", Integer),
    _required("machine", Text),
    _required("pid", Integer),
    _required("process_start", Double),
    _required("capacity", Integer),
    _required("heartbeat_at", Double),
    _required("fetches", BigInteger),
)

# A site's pacing is shared by every crawl in the database. For its row's lock, see the lock order in `Transaction`.
sites = Table(
    "sites",
    metadata,
    Column("site", Text, primary_key=True),
    _required("free_at", JSON, "'[]'"),
    _required("held_until", Double, "0"),
    _required("slowdown", Double, "0"),
    Column("usual_latency", Double),
    Column("recent_latency", Double),
    _required("turn", Double, "0"),  # virtual time for weighted fair queueing between crawls
)

queues = Table(
    "queues",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("site", Text, primary_key=True),
    Column("ready_at", Double),  # the earliest time to look for a link here; NULL when none is ready
    Column("waits_for", Text),
    Column("wait_code", Text),  # a ReasonCode
    _required("bucket", Integer),
    Column("handed_to", BigInteger),  # a worker with lower latency than the owner, or one being measured
    _required("next_turn", Double, "0"),
    _required("seeded", Boolean, "false"),
    Column("delay", Double),  # the delay applied after the last request, before any slowdown
    _required("failures", Integer, "0"),
    _required("paused_until", Double, "0"),
    Column("last_success", Double),
    Column("last_new_page", Double),
    Column("problem", Text),
    _required("has_traps", Boolean, "false"),  # some URL pattern of the site is a trap, or yields junk
    _required("junk_share", Double, "0"),
    Column("check_at", Double),  # no check is due before this time
    _required("harvested", BigInteger, "0"),  # pages on topic; without a topic, new and good ones
    _required("has_fresh", Boolean, "false"),
    _required("mix", JSON, "'[]'"),  # each traffic type's credit and recent yield
    _required("requests", JSON, "'{}'"),  # by traffic type
    _required("media", BigInteger, "0"),  # how many of `stored` are images, audio or video
    _required("challenges", Integer, "0"),  # challenge and block pages since the last real page
    Column("blocked_by", Text),  # why the site is paused until the operator resumes it
    *(_required(state.value, BigInteger, "0") for state in State),
    Index("queues_site", "site"),
    _partial_index("queues_ready", "crawl_id", "ready_at", where="ready_at IS NOT NULL"),
)

# Changes to `queues` by transactions that did not lock the site. Whoever next locks it applies and deletes them.
site_deltas = Table(
    "site_deltas",
    metadata,
    Column("id", RowId, primary_key=True),
    _required("crawl_id", Integer),
    _required("site", Text),
    _required("bucket", Integer),
    _required("due_at", Double),  # when the site's owner is to apply it, if nobody has
    _required("delta", Text),  # JSON; see model/site_deltas.py
    Index("site_deltas_site", "crawl_id", "site"),
    Index("site_deltas_due", "crawl_id", "due_at"),
)

links = Table(
    "links",
    metadata,
    Column("id", RowId, primary_key=True),
    _required("crawl_id", Integer),
    _required("site", Text),
    _required("key", BigInteger),
    _required("url", Text),
    _required("state", Text),
    _required("reason", Text),
    Column("reason_code", Text),  # a ReasonCode
    Column("depth", Integer),
    _required("priority", Integer),  # lowest first
    Column("kind", Text),
    Column("rules", Text),  # rule names, separated by spaces
    Column("via", Text),  # URL keys of the redirects that led here, separated by spaces
    Column("parent_id", BigInteger),
    _required("attempts", Integer, "0"),
    _required("lost", Integer, "0"),
    _required("handoffs", Integer, "0"),
    Column("retry", Text),
    Column("due_at", Double),
    Column("http_status", Integer),
    _required("first_seen", Double),
    Column("fetched_at", Double),
    Column("request", Text),  # JSON; only for a project's own Scrapy requests
    _required("fruitful", Boolean, "false"),  # its page had new content, or led to some
    # The id in `pattern_stats` of the trap that holds the link back, or did until the link was probed.
    Column("trap", BigInteger),
    _required("fresh", Boolean, "false"),
    Column("value", Double),
    _required("is_index", Boolean, "false"),
    Column("evidence", LargeBinary),
    Column("cash", Double),
    Column("modified", Double),
    Index("links_identity", "crawl_id", "site", "key", unique=True),
    _partial_index("links_ready", "crawl_id", "site", "priority", "id", where="state = 'queued' AND due_at IS NULL"),
    _partial_index("links_fresh", "crawl_id", "site", "id", where="fresh AND state = 'queued' AND due_at IS NULL"),
    _partial_index("links_due", "crawl_id", "due_at", where="due_at IS NOT NULL"),
    _partial_index("links_for_next_run", "crawl_id", where="retry = 'run'"),
    _partial_index("links_redirected", "crawl_id", "fetched_at", where="state = 'redirected'"),
    _partial_index("links_held", "crawl_id", "trap", "id", where="trap IS NOT NULL AND state = 'rejected'"),
)

# Indexed by source alone: an index by target would dirty a disk page for every link of every page.
edges = Table(
    "edges",
    metadata,
    Column("source_id", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("target_id", BigInteger),
    _required("relation", Text),
    _required("anchor", Text),
    Column("modified", Double),  # the target's modification time, according to a sitemap or feed
    sqlite_with_rowid=False,
)

leases = Table(
    "leases",
    metadata,
    Column("token", BigInteger, primary_key=True, autoincrement=False),
    _required("crawl_id", Integer),
    _required("worker_id", BigInteger),
    _required("site", Text),
    Column("link_id", BigInteger),  # NULL for robots.txt, and for a direct download
    _required("delay", Double),
    Column("released_at", Double),  # when it gave up its connection, if it has
    Index("leases_site", "site"),
    Index("leases_worker", "crawl_id", "worker_id"),
)

# On PostgreSQL: the fetches that are committed, and wait to be settled.
unsettled = Table(
    "unsettled",
    metadata,
    Column("id", RowId, primary_key=True),
    _required("crawl_id", Integer),
    _required("link_id", BigInteger),
    _required("result", LargeBinary),  # see pipelines/storing/packed_results.py
    Column("body", LargeBinary),  # as in `pages`
    Index("unsettled_order", "crawl_id", "id"),
)

pages = Table(
    "pages",
    metadata,
    Column("link_id", RowId, primary_key=True, autoincrement=False),
    _required("crawl_id", Integer),
    _required("cursor", BigInteger),
    _required("first_cursor", BigInteger),
    _required("hidden", Boolean),
    _required("depth", Integer),
    _required("fetched_at", Double),
    _required("changed_at", Double),
    Column("language", Text),
    Column("published_at", Text),
    _required("content_type", Text),
    _required("encoding", Text),
    _required("text_hash", Text),
    _required("title", Text),
    _required("labels", JSON),
    _required("fields", JSON),
    Column("relevance", Double),
    Column("duplicate_of", Text),
    Column("duplicate_kind", Text),
    _required("hidden_as_copy", Boolean, "false"),
    _required("details", JSON, "'{}'"),
    _required("emphasis", JSON, "'[]'"),
    # These four are NULL once a search server holds the page.
    Column("headings", JSON),
    Column("headers", JSON),
    Column("text", Text),
    Column("body", LargeBinary),  # Zstandard
    Column("packed_text", LargeBinary),  # compressed text kept instead, to diff against the next version
    Index("pages_cursor", "crawl_id", "cursor", unique=True),
    _partial_index("pages_hidden", "crawl_id", where="hidden"),
)

# A page's `id` here is the key of its URL.
fingerprints = Table(
    "fingerprints",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    _required("site", Text),
    _required("arrival", BigInteger),
    _required("size", Integer),
    Column("original", BigInteger),
    Column("kind", Text),
    Column("score", Double),
    _required("name", Text),
    _required("keys", LargeBinary),
    _required("fingerprint", LargeBinary),
    _partial_index("fingerprints_copies", "crawl_id", "original", "site", where="original IS NOT NULL"),
)

# The inverted index. A key is an exact hash, a MinHash band or a sentence hash; `holder` is an id in `fingerprints`.
fingerprint_keys = Table(
    "fingerprint_keys",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Column("holder", BigInteger, primary_key=True),
    _required("size", Integer),
    sqlite_with_rowid=False,
)

phrases = Table(
    "phrases",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("site", Text, primary_key=True),
    _required("data", LargeBinary),
)

pattern_stats = Table(
    "pattern_stats",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("id", BigInteger, primary_key=True),  # a hash of the next three
    _required("site", Text),
    _required("pattern", Text),
    _required("parameter", Text),
    _required("fetched", BigInteger),
    _required("fruitful", BigInteger),
    _required("junk", BigInteger),
    _required("streak", BigInteger),
    Column("cut_at", Double),
    Column("retry_at", Double),
    _required("sweep_at", BigInteger),
    _required("idle_samples", JSON),
    _required("probes", Integer),
    Column("last_page", BigInteger),
    _required("history", JSON, "'[]'"),
    _required("value", Double, "0"),
)

# The history of browser rendering for each URL pattern. `id` is as in `pattern_stats`.
renderings = Table(
    "renderings",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    _required("history", JSON),
)

examples = Table(
    "examples",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    _required("source", Text),
    _required("relevant", Boolean),
    _required("page", LargeBinary),
)

link_models = Table(
    "link_models",
    metadata,
    Column("crawl_id", Integer, primary_key=True, autoincrement=False),
    _required("weights", LargeBinary),
)

checks = Table(
    "checks",
    metadata,
    Column("link_id", RowId, primary_key=True, autoincrement=False),
    _required("crawl_id", Integer),
    _required("site", Text),
    _required("traffic", Text),
    Column("due_at", Double),
    _required("visited_at", Double),
    _required("failures", Integer),
    _required("redirects", Integer, "0"),
    Column("digest", BigInteger),
    Column("etag", Text),
    Column("last_modified", Text),
    Column("reason_code", Text),  # the ReasonCode of the fetch that stored the page
    _required("history", JSON),
    Index("checks_of_site", "crawl_id", "site", "traffic", "due_at"),
    _partial_index("checks_coming", "crawl_id", "due_at", where="traffic <> 'Freshness-CHK'"),
)

changes = Table(
    "changes",
    metadata,
    _required("crawl_id", Integer),
    _required("at", Double),
    _required("link_id", BigInteger),
    _required("change", Text),
    Column("diff", Text),
    Index("changes_at", "crawl_id", "at"),
    Index("changes_link", "link_id"),
)

samples = Table(
    "samples",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("at", Double, primary_key=True),
    _required("kept_until", Double),
    _required("run_began_at", Double),
    _required("fetches", BigInteger),
    Column("harvest_rate", Double),
    _required("states", JSON),
    _required("traffic", JSON),
    Column("recent_harvest_rate", Double),
)

ranks = Table(
    "ranks",
    metadata,
    Column("link_id", RowId, primary_key=True, autoincrement=False),
    _required("crawl_id", Integer),
    _required("pagerank", Double),
    Column("topical", Double),  # topic-sensitive PageRank; NULL without a topic
    _required("standing", Double),  # used by search, grading and revisits; 1 for an ordinary page
)

queries = Table(
    "queries",
    metadata,
    _required("crawl_id", Integer),
    _required("at", Double),
    _required("query", Text),
    _required("hits", BigInteger),
    Index("queries_at", "crawl_id", "at"),
)

clicks = Table(
    "clicks",
    metadata,
    _required("crawl_id", Integer),
    _required("at", Double),
    _required("query", Text),
    _required("link_id", BigInteger),
    _required("position", Integer),
    Index("clicks_link", "link_id"),
)

# Page views from access logs. Ordered by time, so that an import appends and sessions are read in one pass.
views = Table(
    "views",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("at", BigInteger, primary_key=True),
    Column("line", BigInteger, primary_key=True),  # a salted hash, the same in every file that has the line
    _required("position", Integer),  # among the views of that second
    _required("visitor", BigInteger),
    _required("key", BigInteger),
    sqlite_with_rowid=False,
)

logged_urls = Table(
    "logged_urls",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("key", BigInteger, primary_key=True),  # of the URL as it was logged
    _required("site", Text),
    _required("url", Text),  # without the parameters that may be personal
    _required("url_key", BigInteger),
)

session_labels = Table(
    "session_labels",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("visitor", BigInteger, primary_key=True),
    Column("at", BigInteger, primary_key=True),  # any moment of the session: an older log may move its start
    _required("label", Text),
)

audiences = Table(
    "audiences",
    metadata,
    Column("link_id", RowId, primary_key=True, autoincrement=False),
    _required("crawl_id", Integer),
    _required("visits", BigInteger),
    _required("demand", Double),  # from visits and clicks; 1 for a page that nobody reads
)

ratings = Table(
    "ratings",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("visitor", BigInteger, primary_key=True),
    Column("key", BigInteger, primary_key=True),  # of the page's URL
    _required("value", Double),
)

outbox = Table(
    "outbox",
    metadata,
    Column("link_id", RowId, primary_key=True, autoincrement=False),
    _required("crawl_id", Integer),
    _required("cursor", BigInteger),
    Column("claimed_by", BigInteger),
    Column("refused", Text),  # the server's reason
    _partial_index("outbox_unsent", "crawl_id", "cursor", where="refused IS NULL"),
)

proximities = Table(
    "proximities",
    metadata,
    Column("site", Text, primary_key=True),
    Column("machine", Text, primary_key=True),
    _required("seconds", Double),
)

robots_files = Table(
    "robots_files",
    metadata,
    Column("origin", Text, primary_key=True),
    _required("expires_at", Double),
    Column("body", LargeBinary),
    Column("problem", Text),
    _required("attempts", Integer),
    Column("location", Text),
    _required("hops", Integer),
    _required("crawl_id", Integer),  # the crawl that last fetched the file
)

cookies = Table(
    "cookies",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("domain", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text),
    _required("secure", Boolean),
    Column("expires", Double),
    _required("http_only", Boolean, "false"),
)

rate_clocks = Table(
    "rate_clocks",
    metadata,
    Column("crawl_id", Integer, primary_key=True),
    Column("domain", Text, primary_key=True),  # "" for the whole crawl
    _required("next_at", Double, "0"),
)
