"""A server that knows `initialize` and no other method: python stub.py PIDS_FILE [QUIRK]..."""

import json
import os
import signal
import subprocess
import sys
import time

pids_file, *quirks = sys.argv[1 : sys.argv.index("--")]


def start_helper(**options):
    quiet = subprocess.DEVNULL
    return subprocess.Popen(["sleep", "600"], stdin=quiet, stdout=quiet, stderr=quiet, **options)


def send(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


signal.signal(signal.SIGTERM, signal.SIG_IGN)
pids = [os.getpid(), start_helper().pid]
if "detach" in quirks:
    pids.append(start_helper(start_new_session=True).pid)
with open(pids_file, "a") as file:
    file.write("".join(f"{pid}\n" for pid in pids))

if "silent" in quirks:
    time.sleep(600)
while "flood" in quirks:
    print("\x1b[2Jnoise \x00" * 10)

for line in sys.stdin.buffer:
    try:
        request = json.loads(line)
    except ValueError:
        if "die" in quirks:
            print("stub: \x1b[31mgiving up\x00", file=sys.stderr, flush=True)
            os._exit(7)
        if "hang" in quirks:
            time.sleep(600)
        send(id=None, error={"code": -32603 if "miscode" in quirks else -32700, "message": "Torn"})
        continue
    if request["method"] == "initialize":
        result = {"protocolVersion": 1, "agentCapabilities": {}}
        send(id=request["id"], result=None if "rude" in quirks else result)
    elif request["method"] == "session/new" and "misshape" in quirks:
        send(id=request["id"], result={"sessionId": "only"})
    elif request["method"] == "session/prompt" and "misshape" in quirks:
        send(id=request["id"], result=None)
    else:
        send(id=request["id"], error={"code": -32601, "message": "Unknown"})

if "linger" in quirks:
    time.sleep(600)
