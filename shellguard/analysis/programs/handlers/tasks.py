"""Task runners. In place, their recipes and scripts are read; the readers are imported only then."""

from shellguard.analysis.effects.values import Value
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.run import guess_deletes

_GLUE = {
    **dict.fromkeys(("npm-run-all", "npm-run-all2", "run-s", "run-p"), "run_all"),
    **dict.fromkeys(("concurrently", "conc"), "concurrently"),
    **dict.fromkeys(("cross-env", "cross-env-shell"), "cross_env"),
    **dict.fromkeys(("dotenvx", "env-cmd"), "with_dotenv"),
    **dict.fromkeys(("del-cli", "del", "premove"), "delete"),
}


def package_manager(call: Call) -> Value | None:
    if not call.is_in_place:
        return None
    from shellguard.analysis.tasks.npm.managers import run_manager

    return run_manager(call)


def just(call: Call) -> Value | None:
    if not call.is_in_place:
        guess_deletes(call)
        return None
    from shellguard.analysis.tasks.just.run import run_just

    return run_just(call)


def glue(call: Call) -> Value | None:
    """The programs that package.json scripts are put together with."""
    is_for_windows = call.name == "del" and not call.site.inside
    if is_for_windows or not call.is_in_place:
        if call.name != "shx":  # whose `rm` is about files
            guess_deletes(call)
        return None
    from shellguard.analysis.tasks.npm import glue

    call.walker.local.made_a_difference = True
    output: Value | None = getattr(glue, _GLUE.get(call.name, call.name))(call)
    return output


def dotenv(call: Call) -> Value:
    if not call.is_in_place:
        return call.run(call.rest[1:] if call.options.words[:1] == ["--"] else call.rest)
    from shellguard.analysis.tasks.npm.glue import with_dotenv

    call.walker.local.made_a_difference = True
    return with_dotenv(call)
