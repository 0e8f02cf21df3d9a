"""An agent whose one login is in a terminal: `locked_agent.py KEY_FILE [--login]`."""

import json
import sys
from pathlib import Path

key = Path(sys.argv[1])
if sys.argv[2:] == ["--login"]:
    key.write_text(input("Code: "))
    sys.exit()

LOGIN = {"id": "code", "name": "Type a code", "type": "terminal", "args": ["--login"]}
replies = {"initialize": {"result": {"protocolVersion": 1, "authMethods": [LOGIN]}}}
if key.exists():
    replies["session/new"] = {"result": {"sessionId": "only"}}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        reply = replies.get(message["method"], {"error": {"code": -32000, "message": "Log in."}})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
