"""Decides which IP addresses a crawl may connect to."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, compatible, and NAT64.
_IPV4_EMBEDDING_RANGES = (IPv6Network("::ffff:0:0/96"), IPv6Network("::/96"), IPv6Network("64:ff9b::/96"))
_LOCAL_NAT64 = IPv6Network("64:ff9b:1::/48")


def literal_address(host: str) -> Address | None:
    """Return `host` as an IP address, or None if it is a hostname."""
    try:
        return ip_address(host.strip("[]"))
    except ValueError:
        return None


def may_reach(address: Address, allowed: Iterable[Network]) -> bool:
    """Decide whether `address` is on the public internet or in an allowed range."""
    destination = _destination(address)
    return _is_public(destination) or any(address in network or destination in network for network in allowed)


def _destination(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 address embeds, or else the address itself."""
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in network for network in _IPV4_EMBEDDING_RANGES):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and (address.is_site_local or address in _LOCAL_NAT64):
        return False
    return address.is_global and not address.is_multicast
