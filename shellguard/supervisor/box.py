"""What every box is, wherever the supervisor stands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from typing import TYPE_CHECKING

from .host import BoxError, not_installed
from .launch import Launch, NotStarted, Terminal
from .observe.changes import Area
from .protocol import Notice, Unobserved
from .resources.meter import Meter
from .rootfs import Tree

if TYPE_CHECKING:
    from .project.overlay import Overlay


class Box(ABC):
    """Built and waiting once constructed; `launch.release` starts the paste."""

    launch: Launch
    tree: Tree  # its files as the paste will see them, owned as the paste's
    base: Tree  # the system that it is built on
    home: str
    has_sudo = False  # one that makes a command root
    is_root = False  # whether the paste is from the start
    own_network: bool  # whether the proxy is its only way out
    remarks: list[Notice | Unobserved]  # how it falls short of the best box
    untraced: str | None = None  # why strace is not watching
    overlay: "Overlay | None" = None  # of the policy's project; without one, a project must be copied

    @abstractmethod
    def install(self, files: dict[str, bytes], script: bytes) -> str:
        """Put in these system files and the paste. Returns the paste's path."""

    @abstractmethod
    def make_projects_folder(self) -> str:
        """A new one, which is the paste's own."""

    @abstractmethod
    def open_terminal(self) -> Terminal: ...

    @abstractmethod
    def seal(self) -> tuple[list[Area], Meter]:
        """The box has its files: where the paste can change files, and what holds it to its limits."""

    def came_with(self, program: str, written: Container[str]) -> bool:
        """Whether it was there from the start, and none of the `written` files is on the way to it."""
        return True  # where the paste cannot write to the system

    def destroy(self) -> None:
        self.launch.destroy()

    def _start(
        self,
        tracer: list[str] | None,
        launch: Callable[[list[str] | None], Launch],
        explain: Callable[[str], str],
    ) -> None:
        """Under strace if that works, and otherwise without."""
        if tracer:
            try:
                self.launch = launch(tracer)
                return
            except NotStarted as failure:
                self.untraced = f"strace does not work on the runner ({str(failure)[:300]})"
        else:
            self.untraced = f"on the runner, {not_installed('strace')}"
        try:
            self.launch = launch(None)
        except NotStarted as failure:
            raise BoxError(explain(str(failure))) from None
