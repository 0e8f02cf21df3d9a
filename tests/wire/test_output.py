"""The writer of a pipe whose reader is slower than it."""

import os

import pytest

from acp_adapter.rpc.pipes import Output


@pytest.fixture
def pipe():
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with open(reader, "rb", buffering=0) as readable, open(writer, "wb", buffering=0):
        yield readable, Output(writer)


def test_a_write_first_sends_what_has_waited_for_room(pipe):
    """Else a steady producer outruns the task that sends, though the reader keeps up with both."""
    readable, output = pipe
    output.write(b"a" * 2**21)
    room, received = output.sent, b""
    assert output.queued == 2**21 - room > 0
    for _ in range(2**21 // room):
        received += readable.read(room)
        output.write(b"b")
    assert not output.queued
    assert received + readable.read(room) == b"a" * 2**21 + b"b" * (2**21 // room)
