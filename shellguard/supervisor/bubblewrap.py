"""The best box: bubblewrap's namespaces around the paste, and everything that watches it outside them."""

import os
import stat
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import partial

from . import accounts, fake_home, kernel, namespaces, rootfs, seccomp
from .box import Box
from .host import NOBODY, BoxError, find_bubblewrap, give_up_root
from .launch import AsDescriptor, Launch, Terminal, gate_command
from .observe.changes import Area
from .observe.strace import tracer_command
from .project.overlay import Overlay, RealFolder
from .protocol import MIB, PROJECT_ROOM_MIB, PROJECTS_FOLDER, Notice, Policy, Project
from .resources.cgroup import Cgroup
from .resources.meter import Meter, NamespaceGauge
from .rootfs import Stage, Tree, copy_folder

_PASTE = "/run/paste"
_ISOLATION = (
    *("--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"),
    *("--new-session", "--die-with-parent", "--cap-drop", "ALL"),
)
_MIB_OF_OUR_FILES = 1
# The user's kernel keys, what the host was booted with and, before Linux 5.13, all of its processes.
_TELLING_IN_PROC = ("/proc/keys", "/proc/cmdline", "/proc/sched_debug")


class BubblewrapBox(Box):
    home = fake_home.HOME
    own_network = True

    def __init__(
        self, policy: Policy, environment: dict[str, str], project: Project | None, cgroups: str | None = None
    ) -> None:
        """`cgroups` is where it may make one for the paste."""
        self.remarks = []
        self._limits, self._project = policy.limits, project
        self._cgroup: Cgroup | None = None
        if cgroups:
            with suppress(OSError):  # the meter still holds it to its limits
                self._cgroup = Cgroup(cgroups, policy.limits)
        # A container may forbid naming a host, and its own name gives nothing away.
        self._hostname = os.uname().nodename if policy.disposable else "box"
        # These are looked for while we can still search all of PATH.
        self._bubblewrap = find_bubblewrap()
        sudo_source = accounts.sudo_source()
        strace = tracer_command(renames=bool(project and policy.project))
        # A disposable machine's files are its root's. The paste is not root, but may change them.
        self._overrides = policy.disposable and not policy.root and os.geteuid() == 0
        root = policy.root and os.path.abspath(os.path.expanduser(policy.root))
        real = RealFolder(policy.project) if project and policy.project and not policy.disposable else None
        self._stage, self._layout = self._set_stage(root or ("/" if policy.disposable else None), real)
        if project and real and self._stage:
            self.overlay = Overlay.attempt(self._stage, real, project.rebuildable)
        layers = self._stage.layers if self._stage else {}
        unlayered = [folder for folder in self._layout.folders if folder not in layers]
        self._read_only = [folder for folder in unlayered if folder != "/etc"]
        if self._layout.whole and (stuck := sorted({"/usr", "/var"} & {*unlayered})):
            places = " and ".join(stuck)
            self.remarks.append(
                Notice(f"the runner allows no overlay on {places}, so installing there fails")
            )
        self._tools = "/run/bin" if "/usr" in unlayered else "/usr/local/bin"
        self._filter = seccomp.program(os.uname().machine)
        environment = self._choose_user(sudo_source, environment)
        self._start(
            strace,
            lambda tracer: Launch(self._command, environment, tracer, partial(self._prepare, bool(tracer))),
            self._bubblewrap.explain,
        )
        try:
            self._root = f"/proc/{self.launch.pid}/root"
            self.tree, self.base = Tree(self._root), Tree(self._layout.top)
            if "/etc" in unlayered:
                copy_folder(f"{self._layout.top}/etc", f"{self._root}/etc")
            fake_home.populate_system(self.tree, self._hostname)
            self._add_accounts()
        except BaseException:
            self.destroy()
            raise

    def install(self, files: dict[str, bytes], script: bytes) -> str:
        for path, content in (files | {_PASTE: script}).items():
            self.tree.write(path, content)
        return _PASTE

    def make_projects_folder(self) -> str:
        self.tree.make_folder(PROJECTS_FOLDER)
        return PROJECTS_FOLDER

    def open_terminal(self) -> Terminal:
        return Terminal(f"{self._root}/dev/pts")

    def seal(self) -> tuple[list[Area], Meter]:
        if self._stage:
            self._stage.leave_free(self._limits.disk_mib)
            areas = [Area(self._stage.changes, "/", self._stage.layers)]
        else:
            areas = [Area(self._root + mount, mount, {}) for mount in ("/", "/dev/shm")]
        gauge = NamespaceGauge(self.launch.pid, [area.top for area in areas])
        is_inside = self._cgroup and self._cgroup.take(self.launch.pid)
        return areas, Meter(gauge, self._limits, self._cgroup if is_inside else None)

    def destroy(self) -> None:
        super().destroy()
        if self._cgroup:
            self._cgroup.remove()

    def came_with(self, program: str, written: Container[str]) -> bool:
        try:
            steps = list(self.base.steps_to(program))
        except OSError:
            return False
        if steps[-1] in self._sudo_paths:
            return not any(step in written for step in (*steps, self._python))
        is_taken = any(f"{steps[-1]}/".startswith(f"{folder}/") for folder in self._layout.folders)
        return is_taken and self.base.has(program) and not any(step in written for step in steps)

    def _set_stage(self, root: str | None, real: RealFolder | None) -> tuple[Stage | None, rootfs.Layout]:
        """There is no stage where only bubblewrap may use namespaces, as under Ubuntu's AppArmor."""
        separate = root not in (None, "/")
        view = None
        if root and separate:
            _enter_tree(root)
            if os.geteuid() == 0 and os.stat("usr").st_uid != NOBODY:
                view = namespaces.view_as_nobodys(".")
        staged = namespaces.stand_above_box_root() if self._overrides else namespaces.become_box_root()
        if not staged:
            if self._overrides:
                raise BoxError("user namespaces are forbidden")
            give_up_root()
            return None, self._choose_layout(root)
        if real:
            real.hold()
        stage = Stage()
        top = stage.take_tree(view) if separate else root
        chosen = self._choose_layout(top)
        foreign = chosen.whole and not self._overrides and os.stat(f"{chosen.top}/usr").st_uid != 0
        if foreign:
            self.remarks.append(
                Notice("the box's system belongs to another user, so upgrading what it already has can fail")
            )
        stage.lay_out(chosen, foreign=foreign)
        return stage, chosen

    def _choose_layout(self, top: str | None) -> rootfs.Layout:
        layout = rootfs.whole_system(top) if top else rootfs.host_programs()
        return layout.without(PROJECTS_FOLDER) if self._project else layout

    def _choose_user(self, sudo_source: str, environment: dict[str, str]) -> dict[str, str]:
        """Returns the paste's whole environment. Where sudo cannot work, the paste is root all along."""
        self._python = accounts.find_python(self._layout)
        lack = "" if self._python else "the box has no Python 3.7 or later"
        lack = lack if self._filter else "there is no seccomp filter for this processor"
        self._namespace = None
        if self._overrides and not lack:
            self._namespace = namespaces.below_box_root(accounts.USER_ID, accounts.GROUP_ID)
            lack = "" if self._namespace else "the runner allows no further user namespace"
        self.has_sudo, self.is_root = not lack, bool(lack)
        user = "root" if lack else accounts.USER
        environment = fake_home.environment(user, self.home, self._tools) | environment
        self._sudo_paths = [f"{self._tools}/sudo", "/usr/bin/sudo"]
        if self._python and not lack:
            self._sudo = accounts.sudo(sudo_source, self._python, environment)
            self._sudo_paths += [f"{self._tools}/doas", f"{self._tools}/su"]
        else:
            self._sudo = fake_home.STAND_IN_SUDO
            self.remarks.append(Notice(f"{lack}, so the paste runs as root, not as a user with sudo"))
        return environment

    def _add_accounts(self) -> None:
        if self.is_root:
            accounts.move_root_home(self.tree)
        else:
            accounts.add_user(self.tree)
        for path in self._sudo_paths:
            with suppress(OSError):  # /usr may be read-only
                self.tree.write(path, self._sudo, 0o755)

    def _prepare(self, traced: bool) -> None:
        """In the child, before it becomes strace or bubblewrap."""
        if self._overrides:
            os.setresgid(0, 0, 0)
            os.setresuid(0, 0, 0)
        kernel.die_with_parent()
        if traced and self._stage:
            _continue_in_own_pid_namespace()

    def _command(self, as_descriptor: AsDescriptor, status: str) -> list[str]:
        command = [self._bubblewrap.path, *_ISOLATION, "--json-status-fd", status]
        if self._hostname != os.uname().nodename:
            command += ["--hostname", self._hostname]
        if self._filter:
            command += ["--seccomp", as_descriptor(self._filter)]
        user, group = (0, 0) if self.is_root else (accounts.USER_ID, accounts.GROUP_ID)
        ids, first = ["--uid", str(user), "--gid", str(group)], gate_command(self._limits)
        if self._overrides:
            command += ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
            if self._namespace and self._python:
                namespace = as_descriptor(self._namespace)
                command += ["--userns", namespace, *ids, "--cap-add", "CAP_SETPCAP"]
                first = [*accounts.keeping_overrides(self._python, namespace), *first]
        else:
            command += ["--unshare-user", *ids]
            if not self._filter and "--disable-userns" in self._bubblewrap.options:
                command.append("--disable-userns")
        return [*command, *self._mounts(as_descriptor), *first]

    def _mounts(self, as_descriptor: AsDescriptor) -> Iterator[str]:
        if self._stage:
            yield from ("--bind", self._stage.root, "/")
            yield from ("--dev", "/dev", "--bind", f"{self._stage.root}/dev/shm", "/dev/shm")
        else:
            yield from self._tmpfs("/", PROJECT_ROOM_MIB if self._project else 0)
            yield from ("--dev", "/dev", *self._tmpfs("/dev/shm", 0))
        yield from ("--remount-ro", "/dev", "--proc", "/proc")
        for path in _secrets_in_proc(self._overrides):
            yield from ("--dev-bind", "/dev/null", path)
        if self._overrides:  # the power over root's files must not reach the kernel's
            yield from ("--remount-ro", "/proc")
        for path in (self.home, "/etc", *(() if self._layout.whole else ("/usr",))):
            yield from ("--perms", "0755", "--dir", path)
        for path, target in self._layout.links.items():
            yield from ("--symlink", target, path)
        for path in (*self._read_only, *self._layout.fixed):
            yield from ("--ro-bind-try", self._layout.top + path, path)
        sudo = f"{self._layout.top}/usr/bin/sudo"
        if {"/usr", "/usr/bin"} & {*self._read_only} and os.path.isfile(sudo) and not os.path.islink(sudo):
            yield from ("--perms", "0755", "--ro-bind-data", as_descriptor(self._sudo), "/usr/bin/sudo")

    def _tmpfs(self, path: str, spare_mib: int) -> tuple[str, ...]:
        size = str((self._limits.disk_mib + _MIB_OF_OUR_FILES + spare_mib) * MIB)
        return (*(("--size", size) if "--size" in self._bubblewrap.options else ()), "--tmpfs", path)


def _enter_tree(root: str) -> None:
    """As our current folder, it stays in reach when we give up root and change namespaces."""
    try:
        os.chdir(root)
    except OSError as error:
        raise BoxError(f"the box's root, {root}, cannot be used: {error.strerror}") from None
    if not (Tree(".").can_run("/bin/bash") and os.path.isdir("usr")):
        raise BoxError(
            f"the box's root, {root}, is not a system with bash. Make one: shellguard runners build"
        )


def _secrets_in_proc(overrides: bool) -> Iterator[str]:
    """What tells of the host and, for a paste that could read them, root's own files."""
    yield from filter(os.path.exists, _TELLING_IN_PROC)
    for entry in os.scandir("/proc") if overrides else ():
        if entry.is_file(follow_symlinks=False) and not entry.stat().st_mode & stat.S_IROTH:
            yield entry.path


def _continue_in_own_pid_namespace() -> None:
    """strace searches all of /proc at each fork, which is slow unless the box is all that it finds there."""
    kernel.unshare(kernel.NEW_PIDS | kernel.NEW_MOUNTS)
    if child := os.fork():
        os.closerange(0, os.sysconf("SC_OPEN_MAX"))
        os.waitpid(child, 0)
        os._exit(0)
    kernel.die_with_parent()
    kernel.mount("proc", "/proc", "proc", kernel.NO_SUID | kernel.NO_DEVICES | kernel.NO_EXEC)
