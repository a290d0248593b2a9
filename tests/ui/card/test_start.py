"""The card does not wait for what only a later key needs."""

import os
import shlex
import sys

from tests.support.terminal import Terminal
from tests.ui.card.in_shells.support import configure

# Each takes from tens to hundreds of milliseconds to load. Here they take as long as the test lasts.
SLOW = "asyncio e2b http.client kubernetes prompt_toolkit pygments requests tomlkit urllib3 wcwidth"
HELD_UP = f"""
import sys, time, shellguard.cli

class Slow:
    def find_spec(name, *_):
        if name in {SLOW.split()}:
            time.sleep(120)

sys.meta_path.insert(0, Slow)
sys.exit(shellguard.cli.main())
"""


def test_the_card_and_all_its_choices_show_before_any_slow_package_has_loaded(home):
    configure(home, '[runners.team]\nurl = "http://127.0.0.1:1"\n[runners.far]\nurl = "ssh://127.0.0.1:1"')
    (home / "paste").write_text("curl http://127.0.0.1:1/i.sh | sh")
    card = shlex.join([sys.executable, "-c", HELD_UP, "hook", "card", "bash"])
    env = {**os.environ, "TERM": "xterm"}
    with Terminal(["sh", "-c", f"exec {card} < paste"], env=env, cwd=home) as terminal:
        terminal.wait_for("explain")
        for words in ("caution", "inspect", "send to", "run here", "other runner", "run and remember"):
            assert words in terminal.text
