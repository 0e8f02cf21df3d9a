"""Stands before an agent, and notes each line that passes: tap.py FOLDER VERSIONS COMMAND...

VERSIONS is `12`, or the one version that the agent seems to know.
"""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path


def tapped(command, folder, versions="12"):
    return sys.executable, __file__, str(folder), versions, *command


def noted_in(folder):
    """What was sent to the one process that was prompted, and what came from it."""
    [used] = (path for path in folder.glob("*.to") if b"session/prompt" in path.read_bytes())
    return [
        [json.loads(line) for line in used.with_suffix(suffix).read_bytes().split(b"\n")[:-1]]
        for suffix in (".to", ".from")
    ]


def pass_down(agent, versions, noted):
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if message.get("method") == "initialize":
            asked = message["params"]["protocolVersion"]
            if (asked, versions) == (1, "2"):
                error = {"code": -32022, "message": "Unsupported protocol version"}
                print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error}))
                continue
            message["params"]["protocolVersion"] = min(asked, int(versions[-1]))
        noted.write(line)
        agent.stdin.write(json.dumps(message).encode() + b"\n")
        agent.stdin.flush()
    agent.stdin.close()


def main(folder, versions, *command):
    sys.stdout.reconfigure(line_buffering=True)
    path = Path(folder) / str(os.getpid())
    agent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with open(f"{path}.to", "wb", 0) as to_agent, open(f"{path}.from", "wb", 0) as from_agent:
        threading.Thread(target=pass_down, args=(agent, versions, to_agent), daemon=True).start()
        for line in agent.stdout:
            from_agent.write(line)
            sys.stdout.write(line.decode())
    os._exit(agent.wait())  # the other thread may still be reading


if __name__ == "__main__":
    main(*sys.argv[1:])
