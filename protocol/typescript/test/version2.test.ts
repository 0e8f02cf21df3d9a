import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";

import { client, ndJsonStream } from "@agentclientprotocol/sdk/experimental/v2";
import { expect, onTestFinished, test } from "vitest";

import { AGENT, scratchFolder } from "./support.js";

test.each(["1", "2"])(
  "the SDK's client of ACP 2 works with an agent of ACP %s",
  async (version) => {
    const cwd = scratchFolder();
    const words = ["--store", cwd, "--", ...AGENT, "--protocol", version];
    const child = spawn("acp-adapter", words, { stdio: ["pipe", "pipe", "inherit"] });
    const exited = once(child, "exit");
    onTestFinished(async () => {
      child.stdin.end();
      await exited;
    });
    const questions: string[] = [];
    const updates: unknown[] = [];
    const { agent } = client()
      .onRequest("session/request_permission", ({ params }) => {
        questions.push(params.title);
        return { outcome: { outcome: "selected", optionId: "yes" } };
      })
      .onNotification("session/update", ({ params }) => void updates.push(params.update))
      .connect(
        ndJsonStream(
          Writable.toWeb(child.stdin),
          Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>,
        ),
      );
    const told = (members: object) =>
      expect.poll(() => updates).toContainEqual(expect.objectContaining(members));
    await agent.request("initialize", { protocolVersion: 2, info: { name: "test", version: "1" } });
    const session = await agent.buildSession(cwd).start();
    const { sessionId } = session;

    const { messageId } = await session.prompt(
      "say One.\ndiff /p/a.txt old new\nask edit Write it",
    );
    expect(await session.readTextUntilIdle()).toBe("One.allowed");
    expect(questions).toEqual(["Write it"]);

    await session.prompt("wait");
    await agent.notify("session/cancel", { sessionId });
    await told({ state: "idle", stopReason: "cancelled" });

    await agent.request("session/close", { sessionId });
    updates.length = 0;
    await agent.request("session/resume", { sessionId, cwd, replayFrom: { type: "start" } });
    await told({ sessionUpdate: "replay_complete" });
    await told({ sessionUpdate: "user_message_chunk", messageId });
    await told({ content: [expect.objectContaining({ changes: [expect.anything()] })] });
  },
);
