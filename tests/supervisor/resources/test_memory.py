"""Every way to hold memory counts. Each paste takes a bounded amount, a few times its limit."""

import pytest

from shellguard.supervisor.protocol import Limits
from tests.supervisor.conftest import PLACES
from tests.supervisor.support import python

LIMITS = {"limits": Limits(memory_mib=48)}
PRELUDE = """
import ctypes, fcntl, mmap, os, resource, socket, tempfile, threading, time
from contextlib import suppress
MIB, libc = 1 << 20, ctypes.CDLL(None)
libc.shmat.restype = libc.mmap.restype = ctypes.c_void_p
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
kept = []
def fill(descriptor, mib=16):
    for _ in range(mib): os.write(descriptor, bytes(MIB))
    return descriptor
def stuff(descriptor):
    os.set_blocking(descriptor, False)
    with suppress(BlockingIOError):
        for _ in range(2000): os.write(descriptor, bytes(16384))
def in_four_processes():
    os.fork(); os.fork()
"""
HOARDS = {
    "memfd": "fill(os.memfd_create('a'), 160)",
    "memfd that is only mapped": """
for _ in range(30):
    file = fill(os.memfd_create('a'), 8)
    libc.mmap(None, ctypes.c_size_t(4096), 1, mmap.MAP_SHARED, file, ctypes.c_long(0)); os.close(file)""",
    "memfd that waits in a socket": """
ours, theirs = socket.socketpair()
for _ in range(30):
    file = fill(os.memfd_create('a'), 8); socket.send_fds(ours, [b'x'], [file]); os.close(file)""",
    "memfd of a process without its first thread": """
def hold(): time.sleep(0.5); fill(os.memfd_create('a'), 160); time.sleep(30); os._exit(0)
threading.Thread(target=hold).start(); libc.pthread_exit(None)""",
    "shared pages that were let go of": """
for _ in range(20):
    kept.append(mmap.mmap(-1, 8 * MIB)); kept[-1].write(bytes(8 * MIB))
    kept[-1].madvise(mmap.MADV_DONTNEED)""",
    "System V segments": """
for _ in range(20):
    place = libc.shmat(libc.shmget(0, 8 * MIB, 0o1600), None, 0)
    ctypes.memset(place, 1, 8 * MIB); libc.shmdt(ctypes.c_void_p(place))""",
    "System V queues": """
for _ in range(6000):
    queue = libc.msgget(0, 0o1600)
    for _ in range(2): libc.msgsnd(queue, b'\\1' + bytes(8199), 8192, 0o4000)""",
    "POSIX segment": "os.close(fill(os.open('/dev/shm/a', os.O_CREAT | os.O_RDWR), 60))",
    "deleted file": "kept.append(tempfile.TemporaryFile()); fill(kept[0].fileno(), 160)",
    "pipes": """
in_four_processes()
for _ in range(400):
    reader, writer = os.pipe()
    with suppress(OSError): fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, MIB)
    stuff(writer)""",
    "Unix sockets": """
for _ in range(400):
    ours, theirs = socket.socketpair(); stuff(ours.fileno()); ours.close(); kept.append(theirs)""",
}
IN_TCP = """
server = socket.create_server(('127.0.0.1', 0))
for _ in range(50):
    kept += socket.create_connection(server.getsockname()), server.accept()[0]; stuff(kept[-1].fileno())"""


def assert_stopped(place, program):
    events = place.run(python(f"{PRELUDE}{program}\ntime.sleep(30)"), policy=LIMITS)
    assert events.ended.status == "incomplete", events.output
    assert "went past its limit of 48 MiB of memory" in events.notices


@pytest.mark.parametrize("hoard", HOARDS)
def test_it_counts(either, hoard):
    assert_stopped(either, HOARDS[hoard])


@pytest.mark.parametrize("hoard", ["memfd", "System V segments"])
@pytest.mark.parametrize("place", ["ordinary user", "no stage", "inner box in a container"])
def test_it_counts_wherever_the_supervisor_stands(place, hoard):
    assert_stopped(PLACES[place](), HOARDS[hoard])


def test_what_waits_in_tcp_sockets_counts(here):
    assert_stopped(here, IN_TCP)


def test_a_deleted_file_counts_as_a_file_in_a_bare_box(bare):
    hold = "for _ in range(8): kept.append(tempfile.TemporaryFile()); fill(kept[-1].fileno(), 8)"
    events = bare.run(python(f"{PRELUDE}{hold}\ntime.sleep(30)"), policy={"limits": Limits(disk_mib=16)})
    assert "went past its limit of 16 MiB of files" in events.notices


def test_a_thread_cannot_have_descriptors_of_its_own(here):
    ask = "print(libc.unshare(0x400), libc.syscall(436, 900, 900, 2), libc.syscall(436, 900, 900, 0))"
    assert here.run(python(PRELUDE + ask)).output == "-1 -1 0\n"


def test_modest_use_of_each_works_and_is_counted_once(either):
    program = """
import multiprocessing, subprocess
shared = mmap.mmap(fill(os.memfd_create('a'), 32), 0); shared.write(bytes(32 * MIB))
small = mmap.mmap(-1, MIB); small.write(b'x')
segment = libc.shmat(libc.shmget(0, MIB, 0o1600), None, 0); ctypes.memset(segment, 1, MIB)
socket.socketpair()[0].setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, MIB)
with open('large', 'wb') as file: fill(file.fileno(), 150)
with multiprocessing.Pool(3) as pool: print(pool.map(abs, [-1, -2])); time.sleep(0.5)"""
    events = either.run(python(PRELUDE + program), policy={"limits": Limits(memory_mib=100)})
    assert (events.output, events.ended.exit_code) == ("[1, 2]\n", 0)
