"""Removes the Pods that killed clients left behind. A CronJob runs this module, with a runner's name."""

import sys

from shellguard.box.choose import choose_runner
from shellguard.box.runners.kubernetes.runner import KubernetesRunner
from shellguard.errors import ShellGuardError


def main(runner_name: str) -> None:
    runner = choose_runner(runner_name)
    if not isinstance(runner, KubernetesRunner):
        sys.exit(f'runner "{runner.name}" is not of the kind kubernetes')
    for name in runner.remove_leftovers():
        print(f"removed Pod {name}")


if __name__ == "__main__":
    try:
        main(sys.argv[1] if sys.argv[1:] else "kubernetes")
    except ShellGuardError as error:
        sys.exit(str(error))
