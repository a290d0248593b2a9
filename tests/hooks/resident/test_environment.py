"""The asking shell's environment, as a worker sees it."""

import threading

from shellguard.hooks.resident.environment import ShellEnvironment


def test_each_variable_is_asked_for_once_and_only_if_it_was_not_offered():
    asked = []
    variables = ShellEnvironment(
        {"HOME": "/h", "TZ": None}, lambda name: asked.append(name) or {"A": ""}.get(name)
    )
    assert [variables.get(name) for name in ("HOME", "TZ", "A", "B", "A", "B")] == [
        "/h",
        None,
        "",
        None,
        "",
        None,
    ]
    assert asked == ["A", "B"] and variables.close()


def test_a_question_without_an_answer_spoils_the_verdict():
    def gone(_):
        raise EOFError

    for fetch, name in ((None, "A"), (gone, "A"), (lambda _: "1", "A\nB")):
        variables = ShellEnvironment({}, fetch)
        assert name not in variables and not variables.close()


def test_a_look_that_was_left_behind_finishes_its_question_and_gets_no_other():
    asking, answered, order = threading.Event(), threading.Event(), []

    def fetch(name):
        asking.set()
        answered.wait()
        order.append(name)

    variables = ShellEnvironment({}, fetch)
    threading.Thread(target=variables.get, args=["EARLY"]).start()
    asking.wait()
    threading.Timer(0.05, answered.set).start()
    variables.close()
    order.append("closed")
    assert variables.get("LATE") is None and order == ["EARLY", "closed"]
