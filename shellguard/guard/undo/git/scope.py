"""The parts of one repository that a paste may change."""


class Scope:
    def __init__(self, top: str) -> None:
        self.top = top
        # Full names, and HEAD. Each has a commit that it will lead to whatever happens, if one is known.
        self.refs: dict[str, str | None] = {}
        self.sections: set[str] = set()  # of the config
        self.has_stashes = False
        self.names: set[str] = set()  # in the index
        self.has_all_names = False
        # Files may be rewritten that cannot be named yet. All that git does not have are then kept, and
        # the others come back from git.
        self.rewrites_others = False
        # Refs and paths that are kept only in case. A later change to one is none of an undo's business.
        self.bystanders: set[str] = set()
        self.worktrees: set[str] = set()  # that go, along with the only way to their commits and staged files
        self.objects: set[str] = set()  # others that must come back, such as that of a merge under way
        self.trusts_remotes = True  # remote branches stay where they are

    @property
    def has_index(self) -> bool:
        return bool(self.names or self.has_all_names or self.rewrites_others)

    @property
    def is_empty(self) -> bool:
        return not any((self.refs, self.sections, self.has_stashes, self.has_index, self.worktrees))
