"""The values that Tab offers and no parser can list. Each source is imported only when it is asked."""

from collections.abc import Callable

Offers = dict[str, str]  # each word, and what it means

_MOST_LOGGED = 20


def values_for(command: str, metavar: str) -> Offers:
    """`command` is such as "runners remove"."""
    source = SOURCES.get((command, metavar))
    return source() if source else {}


def _own_runners() -> Offers:
    from shellguard.policy.settings import load_settings

    return {name: entry.kind for name, entry in load_settings().runners.items()}


def _runners() -> Offers:
    from shellguard.runners.choose import runner_names

    # One that is given by its URL can hold a password.
    return {name: "" for name in runner_names() if "://" not in name} | _own_runners()


def _kinds_of_runner() -> Offers:
    from shellguard.runners.choose import UNADDRESSED_KINDS

    return dict.fromkeys(UNADDRESSED_KINDS, "")


def _reaches() -> Offers:
    return {"public": "any public address", "none": "no network"}


def _people() -> Offers:
    from shellguard.server.people import People, default_path

    return {name: f"added {day}" for name, day in People(default_path()).dates_added().items()}


def _rules() -> Offers:
    from shellguard.policy.in_force import load_policies
    from shellguard.rules import RULES

    policies = load_policies()
    added = {each.id: str(each.level) for policy in policies.files for each in policy.rules}
    return {name: str(policies.level_of(rule)) for name, rule in RULES.items()} | added


def _trusted() -> Offers:
    from shellguard.policy import trust_file

    return {entry.id: entry.what for entry in trust_file.load()}


def _logged() -> Offers:
    from shellguard.policy import log_file

    recent = log_file.read().entries[-_MOST_LOGGED:]
    return {"last": "the newest"} | {entry["id"]: entry["text"] for entry in recent}


SOURCES: dict[tuple[str, str], Callable[[], Offers]] = {
    ("run", "NAME_OR_URL"): _runners,
    ("run", "public|none|HOSTS"): _reaches,
    ("runners add", "URL_OR_KIND"): _kinds_of_runner,
    ("runners test", "NAME_OR_URL"): _runners,
    ("runners remove", "NAME"): _own_runners,
    ("runners default", "NAME"): _runners,
    ("serve", "NAME_OR_URL"): _runners,
    ("serve", "REACH"): _reaches,
    ("serve revoke", "NAME"): _people,
    ("rules", "ID"): _rules,
    ("trust revoke", "ID"): _trusted,
    ("log", "ID"): _logged,
}
