"""The card's `s` for a paste that registers an MCP server."""

from typing import TYPE_CHECKING

from shellguard.analysis.text import Span
from shellguard.box.plugins.servers import servers_in
from shellguard.guard.packages.resolved import hosts_for
from shellguard.guard.subject import Subject
from shellguard.supervisor.protocol import Job
from shellguard.ui.card.probes import ProbeOffer
from shellguard.ui.terminal.prose import some_of

if TYPE_CHECKING:
    from shellguard.box.reports.probe import Probe
    from shellguard.ui.card.packages import Packages


def server_offer(subject: Subject, packages: "Packages | None") -> ProbeOffer | None:
    paste = subject.paste
    if not (servers := servers_in(paste.effects)):
        return None

    def make() -> "Probe | None":
        from shellguard.box.plugins.probe import ServerProbe

        if packages and not packages.settle():
            return None
        text = subject.with_definitions(packages.for_a_box(paste.text) if packages else paste.text)
        return ServerProbe(Job(text, paste.dialect.shell), packages.resolved if packages else [])

    does = f"starts {some_of([each.name for each in servers])} and lists the tools"
    hosts = hosts_for(packages.resolved) if packages else []
    # The probe runs the rest of the paste too, but with no script that `i` has saved.
    spans = [] if subject.plan.downloads else [Span(0, len(paste.text))]
    return ProbeOffer("the server", does, hosts, spans, make)
