"""A CA without keyUsage is trusted on every Python, and certificates are still verified."""

import ssl
import sys
from uuid import uuid4

import pytest
import trustme

from tests.servers import SearchProxy
from tests.support.local_web import new_address, page, star
from tests.support.old_authority import STRICT_DEFAULTS, authority_without_key_usage


@pytest.fixture
def authority(project):
    """Its certificate is in ca.pem, and the project's Python is as strict as 3.13."""
    if sys.version_info < (3, 13):
        (project.folder / "sitecustomize.py").write_text(STRICT_DEFAULTS)
        project.env["PYTHONPATH"] = str(project.folder)
    authority = authority_without_key_usage()
    authority.cert_pem.write_to_path(project.folder / "ca.pem")
    return authority


def secure_site(web, authority, name=None):
    address, context = new_address(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name or address).configure_cert(context)
    return web.site({"/": page(address)}, address=address, tls=context)


def test_network_ca_file(web, project, authority):
    good, *bad = secure_site(web, authority), secure_site(web, authority, "a.test"), secure_site(web, trustme.CA())
    python_alone = f"""
import socket, ssl
connection = socket.create_connection(("{good.host}", {good.port}))
ssl.create_default_context(cafile="ca.pem").wrap_socket(connection, server_hostname="{good.host}")
"""
    assert "key usage extension" in project.execute(sys.executable, "-c", python_alone, status=1).stderr
    project.write(seeds=[site.url + "/" for site in (good, *bad)], network={"ca_file": "ca.pem"}).crawl()
    assert list(project.pages()) == [good.url + "/"]
    assert [site.hits for site in bad] == [[], []]


@pytest.mark.slow
@pytest.mark.parametrize("flavour", ["", "opensearch+"], ids=["elasticsearch", "opensearch"])
def test_store_ca_file(web, project, opensearch, authority, flavour):
    with SearchProxy(opensearch.url, tls=authority) as proxy:
        store = {"pages": flavour + proxy.url, "index": f"test-{uuid4().hex}", "ca_file": "ca.pem"}
        project.write(seeds=[web.site(star(1)).url + "/"], store=store).crawl()
    assert opensearch.request("GET", f"/{store['index']}/_count")["count"] == 2
