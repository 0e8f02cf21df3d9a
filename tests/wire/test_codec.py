import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_wire import codec
from acp_wire.codec import TooDeep, dumps, dumps_well_formed, loads
from acp_wire.line_buffer import LineBuffer, Overlong
from acp_wire.shrink import fit_event

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters() | st.sampled_from('"\\[{')),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
)


def depth(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, inner), default=0) if isinstance(value, dict | list) else 0


@given(JSON)
def test_any_json_survives_a_round_trip(value):
    assert json.dumps(loads(dumps(value))) == json.dumps(json.loads(json.dumps(value)))


@given(JSON, st.integers(1, 4))
def test_depth_counts_brackets_only_outside_strings(value, limit):
    text = json.dumps(value).encode()
    if depth(value) > limit:
        with pytest.raises(TooDeep):
            loads(text, limit)
    else:
        assert loads(text, limit) == json.loads(text)


@pytest.mark.parametrize("number", [2**64, -(2**63) - 1, 10**40])
def test_an_integer_above_64_bits_stays_exact(number):
    assert dumps(loads(b"[%d]" % number)) == b"[%d]" % number


def test_a_float_out_of_range_reads_as_null():
    assert dumps(loads(rb'[1e999,"\ud83d"]')) == rb'[null,"\ud83d"]'


def test_half_a_surrogate_pair_passes_and_is_mended_only_for_keeping():
    half = loads(rb'"a\ud83d"')
    assert dumps(half) == rb'"a\ud83d"'
    assert dumps_well_formed([half, half + "\ude00"]).decode() == '["a\ufffd","a\U0001f600"]'


@given(
    st.lists(st.binary(max_size=12).map(lambda b: b.replace(b"\n", b"").replace(b"\r", b""))),
    st.data(),
)
def test_lines_do_not_depend_on_how_they_are_read(lines, data):
    stream, buffer, got = b"".join(line + b"\n" for line in lines), LineBuffer(limit=8), []
    while stream:
        size = data.draw(st.integers(1, 8))
        got += buffer.feed(stream[:size])
        stream = stream[size:]
    shown = ["too long" if isinstance(line, Overlong) else line for line in got if line != b""]
    assert shown == [line if len(line) <= 8 else "too long" for line in lines if line]


@pytest.mark.parametrize(
    "data", [{"text": "é" * 9000}, {"items": ["x"] * 9000}, {str(n): n for n in range(9000)}]
)
def test_a_big_event_is_cut_and_marked(data):
    event = dumps({"seq": 7, "time": 1, "type": "x/big", "data": data})
    cut = fit_event(event, 4000)
    assert len(cut) <= 4000
    assert loads(cut).items() >= {"seq": 7, "type": "x/big", "truncated": True}.items()
    assert loads(cut)["data"]


@given(JSON)
def test_long_texts_are_encoded_in_pieces_to_the_same_bytes(value):
    whole = dumps(value), dumps_well_formed(value)
    with patch.multiple(codec, _LONGEST_FOR_ORJSON=2, _PIECE=2):
        assert (dumps(value), dumps_well_formed(value)) == whole
        assert json.dumps(loads(whole[0])) == json.dumps(json.loads(whole[0]))
