"""Which IP addresses a crawl may reach."""

from ipaddress import ip_address, ip_network

import pytest

from silkline.model.addresses import may_reach


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fc00::1", "fec0::1", "ff02::1"),
        *("::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:7f00:1::"),
    ],
)
def test_private_addresses_are_out_of_reach(address):
    assert not may_reach(ip_address(address), [])


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])
def test_public_addresses_are_in_reach(address):
    assert may_reach(ip_address(address), [])


def test_an_allowed_range_is_in_reach_however_it_is_spelt():
    allowed = [ip_network("10.0.0.0/24")]
    assert may_reach(ip_address("::ffff:10.0.0.7"), allowed)
    assert not may_reach(ip_address("10.0.1.7"), allowed)
