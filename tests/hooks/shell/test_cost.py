"""What the hook may not do at all, seen from outside with strace."""

import re

import pytest

from tests.hooks.shell.builds import required
from tests.hooks.shell.session import HINT
from tests.support.terminal import ENTER

NEW_PROCESS = re.compile(r"^\d+ +(?:clone3?|v?fork)\((?!.*CLONE_THREAD)", re.MULTILINE)
# Builtins all. zsh's hook looks at the paste key again after words such as these.
LINES = ["true", "false", "cd .", "eval true", "source /dev/null", "echo $HOME > /dev/null"]


def forks(trace):
    """The shell's own. A resident checker that a paste has started makes others, in its own time."""
    text = trace.read_text()
    return sum(call.split()[0] == text.split(maxsplit=1)[0] for call in NEW_PROCESS.findall(text))


def test_a_typed_line_starts_no_process_not_even_a_subshell(start, home, risky):
    trace = home.parent / "trace"
    shell = start(under=[required("strace"), "-f", "-qq", "-e", "trace=%process", "-o", trace])

    def processes_for(lines):
        shell.output_of("true")  # by its end, all that came before is in the trace
        before = forks(trace)
        for line in lines:
            shell.output_of(line)
        return forks(trace) - before

    assert processes_for(["/bin/sh -c :"]) > 0
    assert processes_for(LINES) == 0, trace.read_text()[-1500:]
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.wait_for_line(risky)
    shell.interrupt()  # which leaves yanks watched
    shell.paste("touch pasted", then=ENTER)
    shell.wait_for_file("pasted")
    assert processes_for(LINES) == 0, trace.read_text()[-1500:]


@pytest.mark.shells("bash", "zsh")
def test_aliases_and_variables_cost_a_paste_no_process(start, home):
    trace = home.parent / "trace"
    strace = [required("strace"), "-f", "-qq", "-e", "trace=%process", "-o", trace]
    shell = start(under=strace, after="alias say='echo $name$line'; name=sa line=id")

    def processes_for(text):
        before = forks(trace)
        shell.paste(text, then=ENTER)
        shell.wait_until(lambda: shell.text.endswith("said\nready>"), "its output")
        shell.output_of("true")
        return forks(trace) - before

    processes_for("echo said")  # the first costs bash a look at the resident's folder
    assert processes_for("say $HOME > /dev/null; say") == processes_for("echo said")


def test_no_definition_is_in_the_arguments_of_a_process(start, home, risky, either_way):
    trace = home.parent / "trace"
    strace = [required("strace"), "-f", "-qq", "-s", "9999", "-e", "trace=execve", "-o", trace]
    shell = start(under=strace, after=f"alias get='{risky}; true unmistakable'")
    shell.open_card("get")
    shell.reject()
    assert '"card"' in trace.read_text() and "unmistakable" not in trace.read_text()
