"""Where a webhook may point. Otherwise an API key would open the service's own network."""

import re
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx

from app.errors import FieldError

Address = IPv4Address | IPv6Address
Networks = Sequence[IPv4Network | IPv6Network]

PLAIN_HTTP = "plain HTTP is only for the networks in BRISHTI_WEBHOOK_ALLOW; use https"

_HOST = re.compile(r"[0-9a-fA-F.]*:[0-9a-fA-F:.]+|[\w-]{1,63}(\.[\w-]{1,63})*\.?")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # older Pythons take some of it as global


def parsed(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        host = url.raw_host.decode("ascii")
    except (httpx.InvalidURL, ValueError) as error:
        raise FieldError.at("url", f"is not a valid address: {error}") from error
    if url.scheme not in ("https", "http") or not _HOST.fullmatch(host) or " " in text:
        raise FieldError.at("url", "should look like https://host/path")
    if url.port is not None and not 0 < url.port < 2**16:
        raise FieldError.at("url", f"{url.port} is not a port")
    if url.userinfo:
        raise FieldError.at("url", "cannot hold a user or password; verify the signature instead")
    return url


def resolved(url: httpx.URL, allowed: Networks) -> list[Address]:
    """Resolve the host, and return its addresses that a webhook may reach.

    Raises OSError if it has no address at all, and FieldError if none is allowed.
    """
    found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
    if fit := [each for each in addresses if not refusal(each, url.scheme, allowed)]:
        return fit
    raise FieldError.at("url", str(refusal(addresses[0], url.scheme, allowed)))


def refusal(address: Address, scheme: str, allowed: Networks) -> str | None:
    address = _unwrapped(address)
    if any(address in network for network in allowed):
        return None
    routable = address.version == 4 or address in _GLOBAL_UNICAST
    special = address.is_multicast or address in _PROTOCOL_ASSIGNMENTS
    if special or not (routable and address.is_global):
        return f"{address} is a private or loopback address, and not in BRISHTI_WEBHOOK_ALLOW"
    return None if scheme == "https" else PLAIN_HTTP


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 one stands for, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
