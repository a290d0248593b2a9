"""When the card asks about a network. These pastes are only analysed."""

from types import SimpleNamespace

import pytest

from shellguard.analysis.effects import EffectCache
from shellguard.analysis.limits import MAX_BYTES
from shellguard.box.network import NetworkRequest, reach_or_request
from shellguard.supervisor.protocol import File, Job
from shellguard.ui.card import trials
from shellguard.ui.card.question import Answer

FETCH = "curl https://get.example.com/i.sh"
DELETE = "curl -X DELETE https://api.example.com/items/1"


@pytest.mark.parametrize(
    ("here", "texts", "refused", "outcome"),
    [
        (False, [FETCH], [], "public"),
        (False, [DELETE], [], "asks"),
        (False, ["cat copy | sh", DELETE], [], "asks"),
        (True, [FETCH], [], "asks"),
        (True, ["git clone https://git.example.com/r"], [], "asks"),
        (True, ["curl $ADDRESS"], [], "asks"),
        (True, ["cat copy | sh", "npm install"], [], "asks"),
        (True, ["make"], [], "none"),
        (True, ["curl localhost:3000"], [], "none"),
        (True, ["make"], ["cdn.example.com"], "asks"),
    ],
)
def test_it_asks_only_where_the_answer_matters(here, texts, refused, outcome):
    runner = SimpleNamespace(on_this_machine=here)
    reach = reach_or_request(runner, [(text, "bash") for text in texts], refused, EffectCache())
    assert ("asks" if isinstance(reach, NetworkRequest) else reach) == outcome


def test_it_asks_about_a_secret_at_the_end_of_a_large_script(monkeypatch):
    shown = []
    monkeypatch.setattr(trials, "ask", lambda view, *_: shown.append(view) or Answer("back"))
    script = File("copy", b" " * (MAX_BYTES + 10) + b"\nPGPASSWORD=letmein psql\n", False)
    assert trials.consent_to_secrets(Job("sh copy", files=(script,)), "bash", None) == "back"
    assert len(shown) == 1
