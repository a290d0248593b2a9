"""git, and the programs around it."""

from shellguard.analysis.explain.purposes.table import IMPOSSIBLE, LOOKS, POSSIBLE, UNKNOWN, does

# Their effects say what is lost.
does(
    "git",
    UNKNOWN,
    dict.fromkeys(("stash drop|clear", "branch -D", "reset --hard", "checkout -f|--force"), ""),
)
does(
    "git",
    LOOKS,
    {
        "status": "shows which files have changed",
        "log|show|blame|shortlog": "shows the repository's history",
        "clean -n": "lists the files that git does not track",
        "diff": "shows changes line by line",
        "grep|ls-files|rev-parse|describe": "looks something up in the repository",
        "config -l|--list|--get": "shows git's settings",
        "remote -v": "lists where the repository is published",
        "stash list|show": "shows the changes that were put aside",
        "branch -a|-r|--list|--show-current !-d": "lists branches",
    },
    valued="-C -c -m -b -B --branch --depth --origin",
)
does(
    "git",
    POSSIBLE,
    {
        "clone": "copies the repository {} into a new folder",
        "init": "starts a repository",
        "fetch": "downloads new commits without changing your files",
        "pull": "downloads new commits and applies them to your files",
        "add": "marks changes for the next commit",
        "commit --amend": "replaces your last commit with a corrected one, here only",
        "commit": "records the marked changes as a commit, here only",
        "checkout -b": "starts the branch {-b} and moves to it",
        "switch -c": "starts the branch {-c} and moves to it",
        "switch": "moves to the branch {}",
        "branch -d|--delete": "deletes the branch {all}",
        "branch -m|-M": "renames a branch",
        "branch": "lists or makes branches",
        "tag": "lists or changes tags",
        "merge": "brings the commits of {} into this branch",
        "rebase -i|--interactive": "lets you reorder, join or reword your commits",
        "rebase !--continue|--abort|--skip": "replays your commits on top of {}",
        "cherry-pick": "copies the commit {all} onto this branch",
        "merge|rebase|cherry-pick": "goes on with combining commits, or gives that up",
        "revert": "adds a commit that takes an earlier one back",
        "reset !--merge|--keep": "moves the branch or unmarks changes, and leaves your files as they are",
        "restore --staged|-S !--worktree|-W": "unmarks changes, and leaves your files as they are",
        "rm --cached": "stops tracking {paths}, and keeps it on disk",
        "mv": "moves {sources} to {target}",
        "stash pop|apply": "brings back changes that were put aside",
        "stash": "puts your uncommitted changes aside",
        "config --global": "sets or shows git's setting {} for all your repositories",
        "config": "sets or shows git's setting {}",
        "remote add": "gives the name {} to another copy of the repository",
        "remote": "lists or changes where the repository is published",
        "submodule !foreach|deinit": "fetches or changes the repositories inside this one",
        "worktree add": "checks a branch out into another folder",
        "lfs install": "turns on git's add-on for large files",
        "lfs pull|fetch": "downloads the repository's large files",
    },
)
# After `checkout`, a branch and a file look alike.
does("git", POSSIBLE, {"checkout": "moves to the branch {}"}, unless=r"^--$|^\.|\.[A-Za-z]\w{0,4}$|/$|\*")
does("git", UNKNOWN, {"checkout": "replaces {paths} with git's own copy, unless that is a branch"})
does("git", UNKNOWN, {"rm": "deletes {paths}, and marks that for the next commit"})
does(
    "git",
    IMPOSSIBLE,
    {
        "push --force-with-lease": "replaces the published branch with yours, unless it has moved meanwhile",
        "push -d|--delete": "",
        "push * :*": "",
        "push": "publishes your commits, where others can take them",
    },
)
does(
    "gh glab",
    LOOKS,
    {"auth status": "says who is logged in", "* list|view|status|diff": "looks it up online"},
)
does(
    "gh glab",
    POSSIBLE,
    {
        "auth login": "logs in and stores a token",
        "repo clone": "copies the repository {}",
        "repo fork": "makes a copy of the repository under your account",
        "pr|mr checkout": "moves to the branch of a proposed change",
        "ssh-key add": "lets an SSH key act as your account",
    },
)
does("gh glab", IMPOSSIBLE, {"pr|mr create": "proposes your branch for review, where others see it"})
does("pre-commit", POSSIBLE, {"install": "has git run this project's checks before each commit"})
does("pre-commit", UNKNOWN, {"run": "runs this project's checks, which can rewrite files"})
