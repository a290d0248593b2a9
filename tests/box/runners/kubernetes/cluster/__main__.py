"""Run a command beside a real cluster, and prove that the machine is as it was afterwards."""

import os
import signal
import subprocess
import sys

from tests.box.runners.kubernetes.cluster import machine
from tests.box.runners.kubernetes.cluster.supplies import Supplies
from tests.support.root import CACHE, locked

# However this process ends, the first one in the namespaces is killed, and the kernel ends all the others.
IN_NAMESPACES = [
    *"setpriv --pdeathsig KILL".split(),
    *"unshare --net --mount --pid --uts --ipc --fork --mount-proc --kill-child".split(),
]


def run_beside_a_cluster(supplies, command):
    node = [sys.executable, "-m", "tests.box.runners.kubernetes.cluster.node", supplies.folder, *command]
    with machine.own_cgroups(), subprocess.Popen([*IN_NAMESPACES, supplies.init, "--", *node]) as namespaces:
        try:
            return namespaces.wait()
        finally:
            namespaces.kill()


def main(command):
    if os.geteuid() != 0:
        sys.exit("The cluster's tests need root, for a kubelet.")
    for blow in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(blow, signal.default_int_handler)
    supplies = Supplies(CACHE / "kubernetes")
    with locked("kubernetes"):
        supplies.gather()
        before = machine.sysctls()
        try:
            status = run_beside_a_cluster(supplies, command)
        except KeyboardInterrupt:
            status = 130
        finally:
            if changes := machine.changes(before, machine.sysctls()):
                sys.exit("\n  ".join(["This machine's sysctls changed while the cluster ran:", *changes]))
    print(f"The cluster and its cgroups are gone, and this machine's {len(before)} sysctls are unchanged.")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
