"""Who gets a box when there are too few, and what one user can make a server hold."""

import asyncio
import json
import socket
from contextlib import ExitStack, suppress

import pytest

from shellguard.box.runner import Runner
from shellguard.box.server.limits import (
    Capacity,
    MemoryBudget,
    Quota,
    RateLimiter,
    Reservation,
    TooManyRequests,
    User,
)
from shellguard.box.server.queue import RunQueue
from shellguard.box.server.service import Run
from shellguard.supervisor.protocol import MAX_JOB_BYTES, MIB, Ended, Job, Output, encode
from tests.box.server.support import (
    TERMINAL,
    begin_upload,
    connect,
    events_of,
    output_of,
    post,
    queue,
    read_until,
    status_on,
    type_at,
)
from tests.box.support import DEADLINE_SECONDS, eventually
from tests.support.server import running_server


def order_served(capacity, arrivals, never_ending=0):
    """Each letter is a job of that user's. They end one by one, in the order that they began."""

    async def play():
        queue = RunQueue(capacity)
        waiting = [queue.join(User(name, "", capacity.user_quota), will_wait=True) for name in arrivals]
        served = []
        for ended in range(never_ending, len(arrivals)):
            served += [ticket for ticket in waiting if ticket.granted.done() and ticket not in served]
            queue.leave(served[ended])
        return "".join(ticket.user.name for ticket in served)

    return asyncio.run(play())


def test_people_take_turns_however_many_jobs_each_has_queued():
    assert order_served(Capacity(1, 32), "aaaaabbc") == "aabcabaa"


def test_whoever_has_fewest_boxes_goes_first():
    assert order_served(Capacity(2, 32, runs_each=2), "aaabb", never_ending=1) == "aabba"


def test_one_person_gets_half_the_boxes():
    assert order_served(Capacity(4, 32), "aaaab") == "aabaa"


@pytest.mark.parametrize("arrivals", ["aaa", "abcdef"], ids=["a quarter each", "in all"])
def test_the_queue_is_bounded(arrivals):
    assert len(order_served(Capacity(1, 4), arrivals[:-1])) == len(arrivals) - 1
    with pytest.raises(TooManyRequests):
        order_served(Capacity(1, 4), arrivals)


@pytest.mark.parametrize(("per_minute", "wait"), [(1, 60), (7, 9), (60, 1), (600, 1)])
def test_a_minutes_allowance_can_be_spent_at_once_and_comes_back(per_minute, wait):
    now = 1000.0
    rate = RateLimiter(lambda: now)
    for _ in range(per_minute):
        assert rate.seconds_to_wait("a", per_minute) == 0
        rate.spend("a", per_minute)
    assert (rate.seconds_to_wait("a", per_minute), rate.seconds_to_wait("b", per_minute)) == (wait, 0)
    now += wait
    assert rate.seconds_to_wait("a", per_minute) == 0


def test_the_rate_is_each_persons_own(users):
    tokens = [users.add("first"), users.add("second")]
    with running_server("--people", str(users.path), "--rate", "1") as server:
        first, second = (server._replace(token=token) for token in tokens)
        assert post(first, {}).status == 400
        refusal = post(first, {"text": "true"})
        assert refusal.status == 429 and 0 < int(refusal.getheader("Retry-After")) <= 60
        assert output_of(post(second, {"text": "echo in"})) == "in\n"


def test_a_job_waits_in_the_queue_and_leaves_it_three_ways(sleeper):
    with running_server("--max-runs", "1", "--max-queue", "2") as server:
        with queue(server, str(sleeper)):
            assert events_of(queue(server, "true", wait=1))[-1]["event"] == "refused"
            patient, leaving = queue(server, "echo served"), queue(server, "true")
            assert queue(server, "true").status == 429
            leaving.close()
            last = eventually(lambda: (answer := queue(server, "echo last")).status == 200 and answer)
        assert (output_of(patient), output_of(last)) == ("served\n", "last\n")
        assert len(server.audit("started")) == 3


def test_uploads_share_a_bounded_memory(team):
    first, second = team
    with ExitStack() as uploads:
        statuses = [status_on(uploads.enter_context(begin_upload(first, MAX_JOB_BYTES))) for _ in range(3)]
        assert statuses == [100, 100, 429]
        assert output_of(post(second, {"text": "echo in"})) == "in\n"
    eventually(lambda: status_on(begin_upload(first, MAX_JOB_BYTES)) == 100)


def test_all_uploads_together_are_bounded_and_keep_out_nobodys_keys(users):
    tokens = [users.add(f"person{n}") for n in range(9)]
    with running_server("--people", str(users.path)) as server, ExitStack() as uploads:

        def upload(token, length):
            return status_on(uploads.enter_context(begin_upload(server._replace(token=token), length)))

        response = post(server, {"text": 'read -r line; echo "<$line>"', "terminal": TERMINAL})
        assert [upload(token, MAX_JOB_BYTES) for token in tokens] == [100] * 8 + [429]
        assert [upload(tokens[-1], 1) for _ in range(40)][-1] == 429
        assert type_at(server, response.getheader("ShellGuard-Run"), b"in\n", 1).status == 204
        assert "<in>" in output_of(response)


class Torrent(Runner):
    """Once it has said 100 MiB, it ends."""

    name, remote, boundary, said = "local", False, "", 0

    def _exchange(self, job, feed):
        while self.said < 100:
            self.said += 1
            yield encode(Output("x" * MIB))
        yield encode(Ended("finished", 0, False))


def test_output_that_is_not_read_waits_within_the_persons_share():
    async def read_late():
        user, runner, memory = User("", "", Quota(1, 0, 4 * MIB, None)), Torrent(), MemoryBudget(100 * MIB)
        run = Run(
            Job("true"), RunQueue(Capacity(1, 0)).join(user, will_wait=False), "", Reservation(memory, user)
        )
        last = asyncio.create_task(run.execute(runner))
        await asyncio.wait([last], timeout=2)  # time enough to run ahead, if it could
        assert memory.held.total() < 20 * MIB
        for _ in range(100):
            await run.next_line()
        assert json.loads(await last)["status"] == "finished"

    asyncio.run(asyncio.wait_for(read_late(), DEADLINE_SECONDS))


def ends(connection):
    with connection, suppress(ConnectionResetError):
        while connection.recv(2**20):
            pass
    return True


def test_connections_that_show_no_token_are_dropped():
    with running_server(constants={"listener.IDLE_SECONDS": 1}) as server:
        silent, halting, refused = connect(server), connect(server), connect(server)
        halting.sendall(b"POST /v1/runs HTTP/1.1\r\nHost")
        refused.sendall(b"POST /v1/runs HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{")
        assert ends(silent) and ends(halting) and ends(refused)


def test_idle_connections_make_room_and_a_run_is_not_idle(sleeper):
    constants = {"listener.MAX_IDLE": 4, "listener.IDLE_SECONDS": 3600}
    with running_server(constants=constants) as server, queue(server, str(sleeper)) as run:
        idle = [connect(server) for _ in range(8)]
        assert output_of(post(server, {"text": "echo in"})) == "in\n"
        assert all(map(ends, idle[:5]))
        assert read_until(run, "alive") and sleeper.pids()


def test_an_upload_that_stalls_is_refused():
    with (
        running_server(constants={"app.SILENCE_SECONDS": 1}) as server,
        begin_upload(server, 99) as upload,
    ):
        assert [status_on(upload), status_on(upload)] == [100, 408]


def test_a_client_that_stops_reading_loses_its_run(sleeper):
    job = json.dumps({"text": f"head -c 4M /dev/zero; {sleeper}"}).encode()  # 24 MiB as JSON
    with (
        running_server(constants={"app.UNREAD_SECONDS": 5}) as server,
        begin_upload(server, len(job)) as deaf,
    ):
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.sendall(job)
        assert eventually(lambda: server.audit("ended"))[0]["status"] == "abandoned"
        assert not sleeper.pids()
