import subprocess
import sys

from tests.ui.card.in_shells.support import configure

FIRST_CARD = """
import sys
from shellguard.analysis import check
from shellguard.ui import review
from shellguard.ui.first_frame import frame

def stop(view, question, keyboard):
    assert "reject" in frame(view, question, 80, 24)
    print(*(offer.key for offer in question.offers))
    print(*sys.modules)
    sys.exit()

review.ask = stop
text = "curl http://127.0.0.1:1/i.sh | sh"
review.review(text, "bash", check(text), {}, None, settled="")
"""


def test_the_first_frame_loads_nothing_that_can_wait(home):
    configure(home, '[runners.team]\nurl = "http://127.0.0.1:1"\n[runners.far]\nurl = "ssh://127.0.0.1:1"')
    keys, modules = subprocess.check_output([sys.executable, "-c", FIRST_CARD], text=True).splitlines()
    assert keys == "i s r e n o a ?"
    later = {"requests", "urllib3", "http.client", "e2b", "kubernetes", "shellguard.box.reports", "tomlkit"}
    later |= {"prompt_toolkit", "pygments", "wcwidth", "asyncio", "difflib", "shellguard.analysis.explain"}
    assert later & set(modules.split()) == set()
