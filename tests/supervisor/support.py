"""The supervisor as every back end meets it: a program on a pipe."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

from shellguard.box.bootstrap import PYTHON_ARGUMENTS, bundle
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import Job, Policy, decode_event, encode
from tests.support.root import podman_environment, root_image

PYTHON = "/usr/bin/python3"  # the tests' own may be out of an ordinary user's reach
ORDINARY = {"user": 23456, "group": 23456, "extra_groups": []} if os.geteuid() == 0 else {}
# As in a Pod. With these, podman's own filter lets no user namespace be set up.
LEAST = ["--cap-drop=ALL", "--cap-add=CHOWN,DAC_OVERRIDE,SETGID,SETUID"]
NESTING = [*LEAST, "--cap-add=FOWNER,KILL,SETFCAP,SETPCAP,SYS_CHROOT", "--security-opt=unmask=ALL"]
# The supervisor needs this folder for its own mounts, so it is left with bubblewrap's, as under AppArmor.
WITHOUT_STAGE = [*"bwrap --dev-bind / / --dev /dev sh -c".split(), 'rmdir /dev/shm && exec "$@"', "sh"]


class Events(list):
    def of(self, kind):
        return [event for event in self if type(event) is kind]

    @property
    def started(self):
        return self[0]

    @property
    def ended(self):
        return self[-1]

    @property
    def output(self):
        return "".join(event.text for event in self.of(protocol.Output))

    @property
    def notices(self):
        return "\n".join(event.message for event in self.of(protocol.Notice))

    @property
    def observations(self):
        """But for the gaps that a kind of box always has."""
        return [event for event in self if isinstance(event, protocol.Observation) and not _stated(event)]

    @property
    def commands(self):
        return [event.argv for event in self.of(protocol.Process)]

    @property
    def files(self):
        return {event.path.replace(self.started.home, "~"): event for event in self.of(protocol.FileChange)}

    @property
    def changes(self):
        return {path: event.change for path, event in self.files.items()}

    @property
    def reads(self):
        """Each decoy with the name of its reader."""
        names = {0: "the shell", None: None} | {each.id: each.argv[0] for each in self.of(protocol.Process)}
        return {(read.path, names[read.process]) for read in self.of(protocol.DecoyRead)}

    @property
    def broken(self):
        return {gap.what for gap in self.of(protocol.Unobserved) if gap.partial}


def _stated(event):
    return isinstance(event, protocol.Unobserved) and not event.partial


class Conversation:
    def __init__(self, process):
        self.process = process
        self.events = Events()

    def send(self, *inputs):
        self.process.stdin.write(b"".join(map(encode, inputs)))
        self.process.stdin.flush()

    def wait_for(self, text):
        while text not in self.events.output:
            line = self.process.stdout.readline()
            assert line, self.events
            self.events.append(decode_event(line))

    def finish(self):
        self.events += map(decode_event, self.process.stdout)
        return self.events


class Place:
    """Somewhere to start a supervisor."""

    def __init__(self, before=(), policy=None, **popen):
        self._before, self._popen = before, popen
        self.policy = policy or Policy()

    @contextmanager
    def start(self, text, *, policy=None, inputs=(), **job):
        job = Job(text, **({"timeout": 200} | job))
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": "/", **self._popen}
        with subprocess.Popen([*self._before, PYTHON, *PYTHON_ARGUMENTS], **options) as process:
            try:
                process.stdin.write(bundle(self.policy._replace(**policy or {}), job))
                conversation = Conversation(process)
                conversation.send(*inputs)
                yield conversation
            finally:
                with suppress(BrokenPipeError):
                    process.stdin.close()

    def attempt(self, text, **options):
        with self.start(text, **options) as conversation:
            return conversation.finish()

    def run(self, text, **options):
        events = self.attempt(text, **options)
        assert isinstance(events.started, protocol.Started), events
        assert isinstance(events.ended, protocol.Ended), events[-5:]
        return events


def container(options, runtime=()):
    """`Policy.disposable` is for these alone: it may change the machine that it runs on."""
    run = ["run", "--rm", "-i", "--network=none", "--timeout=600", "--security-opt=no-new-privileges"]
    first_process = ["sh", "-c", '"$@"; exit', "sh"]  # no back end makes the supervisor that
    command = ["podman", *runtime, *run, *options, root_image(), *first_process]
    return Place(command, Policy(disposable=True), env=os.environ | podman_environment())


def with_programs(folder, **scripts):
    """A place whose PATH has bubblewrap, these shell scripts, and nothing else."""
    (folder / "bwrap").symlink_to(shutil.which("bwrap"))
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return Place(env={"PATH": str(folder)})


def python(program):
    return f"python3 - <<'END'\n{program}\nEND\n"
