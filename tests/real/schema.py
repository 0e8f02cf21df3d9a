"""The official ACP schema, as the TypeScript SDK ships it."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from tests.real.install import CLIENTS

SCHEMAS = CLIENTS.folder / "node_modules" / "@agentclientprotocol" / "sdk" / "schema" / "v1"


@cache
def validators(file):
    """By method, and whether it is the reply. The schema's root would admit any params at all."""
    definitions = json.loads((SCHEMAS / file).read_text())["$defs"]
    return {
        (definition["x-method"], name.endswith("Response")): Draft202012Validator(
            {"$ref": f"#/$defs/{name}", "$defs": definitions}
        )
        for name, definition in definitions.items()
        if "x-method" in definition
    }


def violations(received, *, unstable=False):
    """What breaks the stable schema or, if asked or for a method that it lacks, the unstable."""
    known = validators("schema.unstable.json") | ({} if unstable else validators("schema.json"))
    return [
        f"{item.kind} at {error.json_path}: {error.message[:500]}"
        for item in received
        if (validator := known.get((item.method, item.is_reply))) and "error" not in item.message
        for error in validator.iter_errors(item.payload)
    ]
