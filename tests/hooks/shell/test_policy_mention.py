"""A policy that was never approved is mentioned once, in a hint that is on the screen."""

from tests.support.terminal import ENTER

MENTION = "A team policy waits"


def test_the_mention_waits_for_a_hint_and_comes_once(start, either_way):
    shell = start()
    policy = shell.home / ".shellguard.toml"
    shell.paste("touch first")
    shell.wait_for_line("touch first")
    shell.type_keys("1")
    shell.wait_for_line("touch first1")  # so the paste's own check is over
    policy.write_text("version = 1\n")
    shell.send(ENTER)  # checks the edited line again, and shows no hint
    shell.wait_for_file("first1")
    shell.wait_for_line()

    shell.paste("touch second")
    shell.wait_for(MENTION)
    shell.send(ENTER)
    shell.wait_for_file("second")
    shell.wait_for_line()
    seen = shell.text.count(MENTION)

    shell.paste("touch third")
    shell.wait_for_line("touch third")
    shell.type_keys("3")
    shell.wait_for_line("touch third3")
    assert shell.text.count(MENTION) == seen
