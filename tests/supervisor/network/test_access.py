"""Who may be reached. These are pure functions: no address here is ever contacted."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellguard.supervisor.network.access import Access, Refused, Target, canonical, why_not_public
from shellguard.supervisor.protocol import NetworkPolicy
from shellguard.supervisor.reach import listed_hosts

NOT_PUBLIC = {
    "loopback": "127.0.0.1 127.255.255.255 0.0.0.0 ::1 :: ::ffff:127.0.0.1 ::ffff:0.0.0.0 64:ff9b::7f00:1",
    "private": (
        "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.1 fc00:: fdff::1 fec0::1 "
        "::ffff:10.0.0.1 ::ffff:c0a8:1 64:ff9b::10.0.0.1"
    ),
    "link-local": "169.254.0.1 169.254.170.2 fe80::1 febf::1 ::ffff:169.254.0.1",
    "metadata": (
        "169.254.169.254 168.63.129.16 100.100.100.200 192.0.0.192 fd00:ec2::254 "
        "::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 64:ff9b::168.63.129.16"
    ),
    "shared": "100.64.0.0 100.127.255.255 ::ffff:100.64.0.1",
    "multicast": "224.0.0.1 239.255.255.250 ff02::1 ff0e::1",
    "6to4 or Teredo": "2002:7f00:1:: 2002:b00:1:: 2001:0:b00:1::80ff:fffe 192.88.99.1",
    "reserved": (
        "0.1.2.3 192.0.0.8 192.0.2.1 198.18.0.1 198.19.255.255 198.51.100.1 203.0.113.1 240.0.0.1 "
        "255.255.255.255 ::127.0.0.1 ::11.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::a00:1 100::1 2001:2::1 "
        "2001:db8::1 3fff::1 5f00::1"
    ),
}
# Most lie just outside a refused range.
PUBLIC = (
    "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 "
    "169.255.0.0 172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 "
    "223.255.255.255 2001:200::1 2003::1 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"
)


def reaches(reach, host, port):
    return reach == "public" or any(pattern.matches(host, port) for pattern in listed_hosts(reach))


@pytest.mark.parametrize(
    ("address", "kind"),
    [(address, kind) for kind, listed in NOT_PUBLIC.items() for address in listed.split()],
)
def test_an_address_is_refused_as_what_it_is(address, kind):
    assert kind in why_not_public(ip_address(address))


@pytest.mark.parametrize("address", PUBLIC.split())
def test_a_public_address_is_not_refused(address):
    assert why_not_public(ip_address(address)) is None


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_changes_nothing(address):
    wrapped = (IPv6Address(f"{prefix}{address}") for prefix in ("::ffff:", "64:ff9b::"))
    assert {why_not_public(form) for form in wrapped} == {why_not_public(address)}


@pytest.mark.parametrize("address", ["11.0.0.5", "11.0.0.6", "::ffff:11.0.0.5", "64:ff9b::b00:5", "2a00::9"])
def test_the_runners_own_networks_are_refused(address):
    own = [ip_network("11.0.0.0/24"), ip_network("2a00::/64")]
    assert "runner's machine" in why_not_public(ip_address(address), own)
    assert why_not_public(ip_address("11.0.1.5"), own) is None


@pytest.mark.parametrize(
    "spelling",
    "127.1 127.0.1 2130706433 0x7f000001 0X7F.1 0177.0.0.1 017700000001 127.0.0.1. ::ffff:7f00:1".split(),
)
def test_odd_spellings_come_to_one(spelling):
    assert canonical(spelling) == "127.0.0.1"


@pytest.mark.parametrize(
    ("host", "spelling"),
    [("Site.TEST.", "site.test"), ("0:0::0001", "::1"), ("_a.1e100.test", "_a.1e100.test"), ("x1", "x1")],
)
def test_names_have_one_spelling(host, spelling):
    assert canonical(host) == spelling


@pytest.mark.parametrize(
    "host",
    [
        *("", ".", "a..test", "a b", "a\n", "a\0.test", "127.0.0.1 x", "1.2.3.4.5", "256.0.0.1", "a.1"),
        *(
            "fe80::1%lo",
            "::g",
            "%31%32%37.0.0.1",
            "\N{KELVIN SIGN}.test",
            "x" * 64 + ".test",
            "x." * 127 + "x",
        ),
    ],
)
def test_what_is_no_host_has_no_spelling(host):
    assert canonical(host) is None


@pytest.mark.parametrize(
    ("most", "wanted", "gets", "narrowed"),
    [
        ("public", "public", "public", False),
        ("public", "none", "none", False),
        ("none", "none", "none", False),
        ("public", "A.test, b.test:443", "a.test,b.test:443", False),
        ("none", "public", "none", True),
        ("none", "a.test", "none", True),
        ("a.test", "public", "a.test", True),
        ("a.test,b.test", "b.test", "b.test", False),
        ("a.test", "b.test", "none", True),
        ("a.test", "a.test,b.test", "a.test", True),
        ("a.test:443", "a.test", "a.test:443", True),
        ("a.test:443", "a.test:80", "none", True),
        ("*.a.test", "x.a.test:80", "x.a.test:80", False),
        ("*.a.test", "a.test,xa.test", "none", True),
        ("*.a.test", "*.test", "*.a.test", True),
        ("x.a.test", "*.a.test:443", "x.a.test:443", True),
        ("[::1]:80", "[0::1]", "[::1]:80", True),
    ],
)
def test_a_job_gets_what_both_it_and_the_policy_name(most, wanted, gets, narrowed):
    access = Access(NetworkPolicy(most), wanted)
    assert (access.reach, access.narrowed) == (gets, narrowed)


NAMES = ["a.test", "x.a.test", "y.x.a.test", "b.test"]
ENTRIES = [f"{host}{port}" for host in (*NAMES, "*.a.test", "*.test") for port in ("", ":80", ":443")]
REACHES = st.sampled_from(["none", "public"]) | st.lists(st.sampled_from(ENTRIES), min_size=1).map(",".join)


@given(REACHES, REACHES, st.sampled_from(NAMES), st.sampled_from([80, 443, 8080]))
def test_a_job_never_widens_the_policy(most, wanted, host, port):
    both = reaches(most, host, port) and reaches(wanted, host, port)
    access = Access(NetworkPolicy(most), wanted)
    assert passes(access, host, port, "11.0.0.1") == reaches(access.reach, host, port) == both


def passes(access, host, port, address):
    try:
        access.check_name(Target(host, port))
        return bool(access.usable(Target(host, port), [ip_address(address)], []))
    except Refused:
        return False


@pytest.mark.parametrize(
    ("most", "wanted", "host", "port", "expected"),
    [
        ("public", "public", "db.test", 5432, True),
        ("public", "db.test", "db.test", 5432, True),
        ("a.test", "public", "db.test", 5432, True),
        ("a.test", "db.test", "db.test", 5432, True),
        ("public", "public", "db.test", 5433, False),
        ("public", "public", "other.test", 5432, False),
        ("public", "a.test", "db.test", 5432, False),
        ("public", "other.test:5432", "other.test", 5432, False),
        ("other.test:5432", "other.test:5432", "other.test", 5432, False),
        ("public", "none", "db.test", 5432, False),
        ("none", "db.test:5432", "db.test", 5432, False),
    ],
)
def test_only_the_owners_list_opens_a_private_address(most, wanted, host, port, expected):
    access = Access(NetworkPolicy(most, ("DB.test:5432",)), wanted)
    assert passes(access, host, port, "10.0.0.1") == expected


def test_an_allowed_address_is_allowed_under_any_name():
    access = Access(NetworkPolicy(allow_hosts=("10.0.0.1:80",)), "public")
    assert passes(access, "a.test", 80, "10.0.0.1")
    assert not passes(access, "a.test", 80, "10.0.0.2")
    assert not passes(access, "a.test", 81, "10.0.0.1")


def test_of_mixed_addresses_only_the_public_are_used():
    found = [IPv4Address("10.0.0.1"), IPv4Address("11.0.0.1"), IPv6Address("::1")]
    assert Access(NetworkPolicy(), "public").usable(Target("a.test", 80), found, []) == [found[1]]


@pytest.mark.parametrize("port", [25, 465, 587, 445])
def test_ports_that_get_a_server_blamed_are_the_owners_to_open(port):
    for wanted in ("public", f"a.test:{port}"):
        assert not passes(Access(NetworkPolicy(), wanted), "a.test", port, "11.0.0.1")
        assert passes(
            Access(NetworkPolicy(allow_hosts=(f"a.test:{port}",)), wanted), "a.test", port, "11.0.0.1"
        )
