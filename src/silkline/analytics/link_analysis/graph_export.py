"""Streams the link graph to a file, as an edge list or as GraphML."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TextIO
from xml.sax.saxutils import escape

from silkline.model.link_graph import Matrix

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_GRAPHML_KEYS = {"url": "string", "title": "string", "pagerank": "double", "topical": "double", "standing": "double"}


def write_edge_list(file: TextIO, links: Matrix, urls: Sequence[str], *, as_csv: bool) -> None:
    """Write one link per line: as CSV with a header, or else tab-separated, since URLs hold no white space."""
    edges = ((urls[source], urls[target]) for source, target in _edges(links))
    if as_csv:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)  # or a spreadsheet may run what follows ";" as a formula
        writer.writerow(["source", "target"])
        writer.writerows(edges)
    else:
        file.writelines(f"{source}\t{target}\n" for source, target in edges)


def write_graphml(file: TextIO, links: Matrix, pages: Iterable[Mapping[str, object]]) -> None:
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for key, kind in _GRAPHML_KEYS.items():
        file.write(f'<key id="{key}" for="node" attr.name="{key}" attr.type="{kind}"/>\n')
    file.write('<graph edgedefault="directed">\n')
    for number, page in enumerate(pages):
        data = (f'<data key="{key}">{_as_xml(page[key])}</data>' for key in _GRAPHML_KEYS if page[key] is not None)
        file.write(f'<node id="n{number}">{"".join(data)}</node>\n')
    file.writelines(f'<edge source="n{source}" target="n{target}"/>\n' for source, target in _edges(links))
    file.write("</graph>\n</graphml>\n")


def _edges(links: Matrix) -> Iterator[tuple[int, int]]:
    for source in range(links.shape[0]):
        for target in links.indices[links.indptr[source] : links.indptr[source + 1]].tolist():
            yield source, target


def _as_xml(value: object) -> str:
    return escape(_NOT_XML.sub("", str(value)))
