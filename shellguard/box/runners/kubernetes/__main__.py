"""The reaper as a program, for a CronJob: `python -m shellguard.box.runners.kubernetes [RUNNER]`."""

import sys

from shellguard.box.choose import choose_runner
from shellguard.box.runners.kubernetes.runner import KubernetesRunner
from shellguard.errors import ShellGuardError

try:
    runner = choose_runner(sys.argv[1] if sys.argv[1:] else "kubernetes")
    if not isinstance(runner, KubernetesRunner):
        sys.exit(f'runner "{runner.name}" is not of the kind kubernetes')
    for name in runner.remove_leftovers():
        print(f"removed Pod {name}")
except ShellGuardError as error:
    sys.exit(str(error))
