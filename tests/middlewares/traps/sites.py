"""Helpers to build simulated sites, and to list the traps found in them."""

import re

import pytest

from tests.support.local_web import link_list

# For long crawls that test where the rules draw the line. The others test the same statements on both databases.
on_sqlite_alone = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def number_in(path):
    return int(re.findall(r"-?\d+", f"0 {path}")[-1])


def listing(title, *hrefs):
    return f"<title>{title}</title>{link_list(*hrefs)}"


def notice(title, text, *hrefs):
    return f"<title>{title}</title><main><p>{text}</p></main><nav>{link_list(*hrefs)}</nav>"


def traps(sim):
    with sim.store.read() as transaction:
        return {str(trap.key): held for trap, held in transaction.pattern_stats.traps()}
