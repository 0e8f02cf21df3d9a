import { type ChildProcess, execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import type { TerminalHandler } from "acp-adapter-client";
import spawn from "cross-spawn"; // on Windows, `npm` is a .cmd file that Node will not start

const IS_WINDOWS = process.platform === "win32";
// Models write for bash, whatever the user's own shell is.
const SHELL = !IS_WINDOWS && existsSync("/bin/bash") ? "/bin/bash" : true;
const LAST_OUTPUT_MS = 200;

/** With no `args` the command is a line for the shell, as agents send it. Arguments stay words. */
export const runCommand: TerminalHandler = async (request, { write, signal }) => {
  const { command, args = [], env = [], cwd } = request;
  if (signal.aborted) return null;
  const isLine = args.length === 0 && !(isAbsolute(command) && existsSync(command));
  const child = spawn(command, args, {
    shell: isLine && SHELL,
    cwd: cwd ?? undefined,
    env: { ...process.env, ...Object.fromEntries(env.map(({ name, value }) => [name, value])) },
    stdio: ["ignore", "pipe", "pipe"],
    detached: !IS_WINDOWS,
    windowsHide: true,
  });
  for (const output of [child.stdout, child.stderr]) output?.setEncoding("utf8").on("data", write);
  const kill = () => killTree(child);
  signal.addEventListener("abort", kill);
  child.on("close", () => signal.removeEventListener("abort", kill));
  // What it has left in the background may hold the pipes open.
  await Promise.race([once(child, "close"), once(child, "exit").then(() => sleep(LAST_OUTPUT_MS))]);
  return child.exitCode;
};

function killTree({ pid }: ChildProcess): void {
  if (pid === undefined) return;
  if (IS_WINDOWS) {
    execFile("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true }, () => {});
    return;
  }
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // It has ended by itself.
  }
}
