import { tmpdir } from "node:os";

import type { CreateTerminalRequest } from "@agentclientprotocol/sdk";
import { expect, test } from "vitest";

import { runCommand } from "../../src/workspace/run-command.js";

function start(request: Omit<CreateTerminalRequest, "sessionId">) {
  const [stop, written] = [new AbortController(), [] as string[]];
  const context = { write: (text: string) => written.push(text), signal: stop.signal };
  const code = runCommand({ sessionId: "s", cwd: tmpdir(), ...request }, context);
  return { code, output: () => written.join(""), stop };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("a bare command is a line for the shell, with the agent's variables", async () => {
  const run = start({ command: "echo $WORD >&2; exit 3", env: [{ name: "WORD", value: "é" }] });
  expect([await run.code, run.output()]).toEqual([3, "é\n"]);
});

test("arguments reach the program as they are", async () => {
  const run = start({ command: "printf", args: ["%s|", "two words", "$HOME; *", ""] });
  expect([await run.code, run.output()]).toEqual([0, "two words|$HOME; *||"]);
});

test("a missing program is named", async () => {
  await expect(start({ command: "no-such-tool", args: ["x"] }).code).rejects.toThrow(
    "no-such-tool",
  );
});

test("a kill ends the command's children too", async () => {
  const run = start({ command: "sleep 600 & echo $!; wait" });
  await expect.poll(run.output).toMatch(/\n/);
  run.stop.abort();
  expect(await run.code).toBeNull();
  await expect.poll(() => isRunning(Number(run.output()))).toBe(false);
});

test("a command ends although its child holds the pipes, and releasing it ends that", async () => {
  const run = start({ command: "sleep 600 & echo $!" });
  expect(await run.code).toBe(0);
  expect(isRunning(Number(run.output()))).toBe(true);
  run.stop.abort();
  await expect.poll(() => isRunning(Number(run.output()))).toBe(false);
});
