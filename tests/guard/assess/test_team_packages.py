"""The packages that a policy lists as the team's own."""

import pytest

from shellguard.files import SettingsError
from shellguard.guard import trust
from shellguard.guard.team import summary
from shellguard.guard.team.in_force import Policies, load_policies
from shellguard.guard.team.policy_file import parse_policy

LISTED = b'version = 1\n[packages]\nnpm = ["@shop", "shop-cli", "@org/ui-*"]\npypi = ["Shop_*"]\n'


@pytest.mark.parametrize(
    ("ecosystem", "name", "is_own"),
    [
        ("npm", "@shop/cart", True),
        ("npm", "@shopp/cart", False),
        ("npm", "shop-cli", True),
        ("npm", "shop_cli", False),
        ("npm", "@org/ui-kit", True),
        ("npm", "@org/api", False),
        ("pypi", "shop.Billing", True),
        ("pypi", "shopping", False),
        ("npm", "shop-billing", False),
        (None, "shop-cli", False),
        ("npm", None, False),
    ],
)
def test_names_are_compared_as_their_registry_does(ecosystem, name, is_own):
    assert Policies(parse_policy(LISTED, "policy.toml")).owns_package(ecosystem, name) is is_own


@pytest.mark.parametrize("pattern", ["*", "**", "@*", "@*/*", "@shop*", "s*", "*-cli", "", "a b", "ab-*-c"])
def test_a_pattern_that_covers_strangers_is_refused(pattern):
    with pytest.raises(SettingsError, match=r"line 3: item 1 of packages\.npm"):
        parse_policy(f'version = 1\n[packages]\nnpm = ["{pattern}"]'.encode(), "policy.toml")


def test_a_repositorys_list_counts_only_while_it_is_approved(home):
    path = home / ".shellguard.toml"
    path.write_bytes(LISTED)
    assert not load_policies(home).owns_package("npm", "shop-cli")
    assert "@shop/*, shop-cli, @org/ui-*" in summary.review(path).loosens[0]
    trust.approve_policy(path, LISTED)
    assert load_policies(home).owns_package("npm", "shop-cli")
    path.write_bytes(LISTED + b"# changed\n")
    assert not load_policies(home).owns_package("npm", "shop-cli")


def test_the_system_can_lock_the_list():
    locked = Policies(locked=frozenset({"packages"}))
    assert not locked.with_repository(parse_policy(LISTED, "policy.toml")).owns_package("npm", "shop-cli")
