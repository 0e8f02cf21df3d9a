"""An agent that sends the updates in a file, one a line. Its prompt is `STYLE MS FILE`.

STYLE is `compact` or `spaced`, for the JSON around each update. With MS above 0 it pauses after
each line, and with MS below 0 it writes many lines at once.
"""

import itertools
import json
import sys
import time

SEPARATORS = {"compact": (",", ":"), "spaced": (", ", ": ")}


def play(session, script):
    style, pause_ms, path = script.split(" ", 2)
    params = {"sessionId": session, "update": None}
    message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
    before, after = json.dumps(message, separators=SEPARATORS[style]).encode().split(b"null")
    pause = float(pause_ms) / 1000
    with open(path, "rb") as updates:
        for update in updates:
            output.write(b"%b%b%b\n" % (before, update[:-1], after))
            if pause >= 0:
                output.flush()
            if pause > 0:
                time.sleep(pause)


def answer(method, params):
    match method:
        case "initialize":
            return {"protocolVersion": 1, "agentInfo": {"name": "replay", "version": "1"}}
        case "session/new":
            return {"sessionId": f"{next(sessions):036d}"}
        case "session/prompt":
            play(params["sessionId"], params["prompt"][-1]["text"])
            return {"stopReason": "end_turn"}
    return {}


sessions = itertools.count()
with open(1, "wb", buffering=64 * 1024) as output:
    for request in map(json.loads, sys.stdin.buffer):
        if "id" in request:
            result = answer(request["method"], request.get("params"))
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": result}
            output.write(json.dumps(reply).encode() + b"\n")
            output.flush()
