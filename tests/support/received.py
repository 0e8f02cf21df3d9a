"""The scripted agent's record of the messages that it was sent."""

import json


class Received:
    def __init__(self, path):
        self.path = path

    def messages(self):
        return [json.loads(line)["message"] for line in self.path.read_text().splitlines()]

    def methods(self):
        return [message["method"] for message in self.messages() if "method" in message]

    def params(self, method):
        return [message["params"] for message in self.messages() if message.get("method") == method]

    def prompts(self):
        """The texts of each prompt's blocks."""
        prompts = (params["prompt"] for params in self.params("session/prompt"))
        return [[block.get("text") for block in blocks] for blocks in prompts]

    def versioned(self):
        """Each message with the version that its process was asked for."""
        versions = {}
        for record in map(json.loads, self.path.read_text().splitlines()):
            if (message := record["message"]).get("method") == "initialize":
                versions[record["pid"]] = message["params"]["protocolVersion"]
            yield versions[record["pid"]], message
