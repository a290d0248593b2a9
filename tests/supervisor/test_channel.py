"""Events leave in batches, and none is lost, reordered or held back by that."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from shellguard.supervisor import channel
from shellguard.supervisor.protocol import Alive, Output, decode_event


@pytest.fixture
def wire(monkeypatch):
    (reader, writer), (silent, unused) = os.pipe(), os.pipe()
    monkeypatch.setattr(channel, "_OUTPUT", writer)
    monkeypatch.setattr(channel, "INPUT", silent)
    with open(reader, "rb") as lines:
        yield (event for event in map(decode_event, lines) if not isinstance(event, Alive))
    for descriptor in (writer, silent, unused):
        os.close(descriptor)


@pytest.mark.parametrize("number", [1, 20_000])
def test_all_that_was_sent_before_closing_arrives_in_order(wire, number):
    events, outbox = [Output(str(each)) for each in range(number)], channel.Outbox()
    for event in events:
        outbox.send(event)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(outbox.close)
        assert [next(wire) for _ in events] == events


def test_an_event_does_not_wait_for_company(wire):
    outbox = channel.Outbox()
    outbox.open()
    for text in ("first", "second"):
        outbox.send(Output(text))
        assert next(wire) == Output(text)
    outbox.close()
