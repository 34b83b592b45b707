"""The commands and their options. Each command imports its code lazily, so that `--help` stays fast."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from silkline import __version__
from silkline.errors import SilklineError, UsageError
from silkline.text import printable

_GC_THRESHOLD = 250_000  # imports leave no garbage, yet scanning them takes a quarter of a short command's time

app = typer.Typer(
    help="Crawl chosen parts of the web from a short YAML file. Start with: silkline demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

File = Annotated[Path, typer.Argument(metavar="FILE", help="A crawl file.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines, and nothing else, on standard output.")]
Method = Annotated[
    str | None, typer.Option(metavar="NAME", help="Such as content, items or factors; by default blend.")
]
By = Annotated[str | None, typer.Option(metavar="visits|ratings", help="Which matrix to go by, if there are both.")]
Suggestions = Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many pages to suggest.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"silkline {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    serve: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="PORT", help="Only serve its sites, until Ctrl-C.")
    ] = None,
) -> None:
    """Crawl a few bundled sites on this machine, and show the results."""
    if serve is None:
        from silkline.cli.demo import run_demo

        run_demo()
    else:
        from silkline.cli.demo_web import serve_demo_web

        serve_demo_web(serve)


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="Where to write it.")] = Path("crawl.yaml"),
    seed: Annotated[str, typer.Option(metavar="URL", help="Where the crawl starts.")] = "https://example.com/",
) -> None:
    """Write a starter crawl file."""
    from silkline.cli.starter import write_starter

    write_starter(file, seed)


@app.command()
def check(file: File, json: Json = False) -> None:
    """Validate a crawl file, its seeds and its plugins, and run each rule's test. Fetches nothing."""
    from silkline.cli.check import check_crawl_file

    check_crawl_file(file, as_json=json)


@app.command()
def crawl(
    target: Annotated[str, typer.Argument(metavar="FILE|URL", help="A crawl file, or a URL to save one for.")],
    workers: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Processes to crawl with.")] = 1,
    capacity: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Requests under way in each worker; 64 by default.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep discovering and revisiting until stopped.")] = False,
    helper: Annotated[bool, typer.Option("--helper", hidden=True)] = False,
    for_library: Annotated[bool, typer.Option("--for-library", hidden=True)] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log what came of each fetch.")] = False,
    json: Json = False,
) -> None:
    """Start or resume a crawl. Ctrl-C stops it without losing anything."""
    try:
        from silkline.cli.crawl import run_crawl, run_helper
        from silkline.cli.starter import crawl_file_for

        if helper:
            assert capacity  # the first worker passes its own
            run_helper(Path(target), workers=workers, capacity=capacity, verbose=verbose)
        elif for_library:
            from silkline.cli.library_child import run_for_library

            run_for_library(Path(target), workers=workers, capacity=capacity, watch=watch, verbose=verbose)
        else:
            path = crawl_file_for(target)
            run_crawl(path, workers=workers, capacity=capacity, watch=watch, verbose=verbose, as_json=json)
    except KeyboardInterrupt:
        if not helper:
            print("Stopped before the crawl began.", file=sys.stderr)


@app.command()
def status(
    file: File,
    workers: Annotated[bool, typer.Option("--workers", help="List only the workers and their load.")] = False,
    json: Json = False,
) -> None:
    """Count links by state and site, list the workers, and say what is waiting and why."""
    from silkline.cli.status import show_status

    show_status(file, only_workers=workers, as_json=json)


@app.command()
def explain(
    file: File, url: Annotated[str, typer.Argument(metavar="URL", help="Any spelling of it.")], json: Json = False
) -> None:
    """Say why a URL was or was not fetched."""
    from silkline.cli.explain import explain_url

    explain_url(file, url, as_json=json)


@app.command()
def export(
    file: File,
    format: Annotated[
        str | None, typer.Option(metavar="jsonl|csv|warc", help="By default jsonl, or as --output ends.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Add duplicates, junk, off-topic and gone pages.")] = False,
    after: Annotated[str, typer.Option(metavar="CURSOR", help="Only what has changed since this cursor.")] = "",
    html: Annotated[bool, typer.Option("--html", help="Add each page's HTML.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Add each page's main text as Markdown.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")] = None,
    json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Export the stored pages."""
    from silkline.cli.export import export_pages

    if json and format not in (None, "jsonl"):
        raise UsageError(f"--json and --format {format} ask for different things.")
    format = "jsonl" if json else format
    export_pages(file, format=format, hidden_too=everything, cursor=after, html=html, markdown=markdown, output=output)


# A word with a minus is an exclusion, not an option. With -h among the options, -house would ask for help.
@app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search(
    file: File,
    query: Annotated[
        list[str],
        typer.Argument(
            metavar="QUERY", help='Words, "a phrase", this OR that, -unwanted, site:, lang:, after:, before:.'
        ),
    ],
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Results to a page.")] = 10,
    page: Annotated[int, typer.Option(min=1, metavar="N", help="Which page of results.")] = 1,
    explain: Annotated[bool, typer.Option("--explain", help="Show the parts of each score.")] = False,
    json: Json = False,
) -> None:
    """Search the stored pages, best hit first. Works during a crawl."""
    from silkline.cli.search import query_of, show_hits

    show_hits(file, query_of(query), limit=limit, page=page, explain=explain, as_json=json)


@app.command()
def label(
    file: File,
    url: Annotated[str, typer.Argument(metavar="URL", help="A stored page.")],
    relevant: Annotated[bool, typer.Option("--relevant", help="It is on topic.")] = False,
    irrelevant: Annotated[bool, typer.Option("--irrelevant", help="It is not.")] = False,
) -> None:
    """Label a page as relevant or irrelevant, to correct the topic classifier. Works during a crawl."""
    from silkline.cli.label import label_page

    if relevant == irrelevant:
        raise UsageError("Give one of --relevant and --irrelevant.")
    label_page(file, url, relevant=relevant)


@app.command()
def serve(
    file: File,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token in SILKLINE_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8470,
) -> None:
    """Serve a dashboard, a search page, a JSON API and Prometheus metrics."""
    from silkline.cli.serve import serve_dashboard

    serve_dashboard(file, host=host, port=port)


@app.command()
def changes(
    file: File,
    since: Annotated[str, typer.Option(metavar="WHEN", help="A duration such as 12h, or a date and time.")] = "1d",
    json: Json = False,
) -> None:
    """List the pages that are new, changed or removed, with what changed in their text."""
    from silkline.cli.changes import show_changes

    show_changes(file, since=since, as_json=json)


@app.command()
def duplicates(file: File, json: Json = False) -> None:
    """List the clusters of duplicate pages, and the sites that mirror each other."""
    from silkline.cli.duplicates import show_duplicates

    show_duplicates(file, as_json=json)


@app.command()
def resume(
    file: File,
    site: Annotated[str, typer.Argument(metavar="SITE", help="Such as example.com.")],
    cookies: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own cookies for the site.")] = None,
) -> None:
    """Resume a site that was paused by a CAPTCHA, a block page or a failed login. Works during a crawl."""
    from silkline.cli.resume import resume_site

    resume_site(file, site, cookies)


@app.command()
def rank(
    file: File,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many pages to list; 0 lists all.")] = 20,
    topical: Annotated[bool, typer.Option("--topical", help="List by topic-sensitive PageRank.")] = False,
    query: Annotated[str | None, typer.Option(metavar="TEXT", help="List its authorities and hubs (HITS).")] = None,
    like: Annotated[str | None, typer.Option(metavar="URL", help="List pages that are linked alike (SimRank).")] = None,
    export: Annotated[Path | None, typer.Option(metavar="PATH", help="Write the graph: .graphml, .csv, .tsv.")] = None,
    json: Json = False,
) -> None:
    """Compute PageRank for search, link grades and revisits, and list the top pages. Works during a crawl."""
    from silkline.cli.rank import rank_pages, show_hubs, show_similar

    if (query is not None) + (like is not None) + (topical or export is not None) > 1:
        raise UsageError("--query and --like each go alone: not together, and not with --topical or --export.")
    if query is not None:
        show_hubs(file, query, limit=limit, as_json=json)
    elif like is not None:
        show_similar(file, like, limit=limit, as_json=json)
    else:
        rank_pages(file, topical=topical, export=export, limit=limit, as_json=json)


@app.command()
def import_log(
    file: File,
    logs: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOG]...", help="Common or combined format, plain or gzip.")
    ] = None,
    site: Annotated[str | None, typer.Option(metavar="URL", help="The site that wrote them.")] = None,
    cookie: Annotated[str | None, typer.Option(metavar="NAME", help="The cookie that tells visitors apart.")] = None,
    json: Json = False,
) -> None:
    """Import access logs, so that search and revisits use visits and clicks. Lines imported twice count once."""
    from silkline.cli.import_log import import_logs

    import_logs(file, logs or [], site=site, cookie=cookie, as_json=json)


@app.command()
def visits(
    file: File,
    sessions: Annotated[bool, typer.Option("--sessions", help="List the sessions, the latest first.")] = False,
    seeds: Annotated[bool, typer.Option("--seeds", help="List visited URLs that the crawl does not know.")] = False,
    label: Annotated[
        list[str] | None, typer.Option(metavar="SESSION=LABEL", help="Teach the session classifier. Repeat it.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Entries in each list.")] = None,
    json: Json = False,
) -> None:
    """Show readers' sessions, paths, likely next clicks and queries."""
    from silkline.cli.visits import show_visits

    if sessions and seeds:
        raise UsageError("Give one of --sessions and --seeds.")
    show_visits(file, sessions=sessions, seeds=seeds, labels=label or [], limit=limit, as_json=json)


@app.command()
def related(
    file: File,
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="Stored pages.")],
    method: Method = None,
    by: By = None,
    limit: Suggestions = 10,
    json: Json = False,
) -> None:
    """List the pages that a reader of each URL is likely to want next."""
    from silkline.cli.related import show_related

    show_related(file, urls, method=method, by=by, limit=limit, as_json=json)


@app.command()
def recommend(
    file: File,
    urls: Annotated[list[str] | None, typer.Argument(metavar="[URL...]", help="The pages for --liked.")] = None,
    visitor: Annotated[str | None, typer.Option(metavar="ID", help="A printed id, a cookie or a rater's name.")] = None,
    liked: Annotated[bool, typer.Option("--liked", help="For someone who likes the URLs that follow.")] = False,
    evaluate: Annotated[bool, typer.Option("--evaluate", help="Compare the methods on held-out sessions.")] = False,
    method: Method = None,
    by: By = None,
    limit: Suggestions = 10,
    json: Json = False,
) -> None:
    """Suggest pages to a visitor, or to someone who likes some pages."""
    from silkline.cli.related import show_evaluation, show_recommended

    if (visitor is not None) + liked + evaluate != 1 or liked != bool(urls):
        raise UsageError("Give one of --visitor ID, --liked URL... and --evaluate.")
    if evaluate:
        show_evaluation(file, method=method, by=by, limit=limit, as_json=json)
    else:
        show_recommended(file, visitor, urls or [], method=method, by=by, limit=limit, as_json=json)


@app.command()
def import_ratings(
    file: File,
    ratings: Annotated[list[Path], typer.Argument(metavar="CSV...", help="With the columns visitor, url and rating.")],
    replace: Annotated[bool, typer.Option("--replace", help="Forget the ratings that were imported before.")] = False,
    json: Json = False,
) -> None:
    """Import visitors' ratings of pages, for `recommend` and `related`."""
    from silkline.cli.related import store_ratings

    store_ratings(file, ratings, replace=replace, as_json=json)


@app.command()
def migrate(file: File) -> None:
    """Copy a crawl from its embedded store to the servers under `store`. Nothing is fetched again."""
    from silkline.cli.migrate import migrate_crawl

    migrate_crawl(file)


@app.command()
def resend(file: File) -> None:
    """Send the search server the pages that it refused or has not received yet."""
    from silkline.cli.migrate import resend_pages

    resend_pages(file)


@app.command()
def deploy(
    file: File,
    to: Annotated[list[str], typer.Option(metavar="URL", help="A Scrapyd server. Repeat it for several.")],
    schedule: Annotated[bool, typer.Option("--schedule", help="Start the crawl at once.")] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Schedule this many workers on each server.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Schedule jobs that keep revisiting.")] = False,
    include: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Send this file or folder too.")] = None,
    json: Json = False,
) -> None:
    """Upload the crawl, with its seed files and plugins, to Scrapyd servers."""
    from silkline.cli.deploy import deploy_crawl

    deploy_crawl(file, to, jobs=jobs or int(schedule or watch), watch=watch, included=include or [], as_json=json)


def main() -> None:
    """Run the command line, and report a SilklineError as a message and an exit status."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the work is too small to gain from BLAS threads
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # skip a scan of every installed package
    gc.set_threshold(_GC_THRESHOLD)
    try:
        app()
    except SilklineError as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(error.exit_status)
    finally:
        gc.freeze()  # skip the garbage collection at exit
