/** The agent's `terminal/*`: each command shows in a terminal named Agent, where Ctrl+C ends it. */
import type { TerminalHandler } from "acp-adapter-client";
import * as vscode from "vscode";

import { forTerminal, messageOf } from "../text.js";
import { runCommand } from "./run-command.js";

const CTRL_C = "\x03";
const MOST_UNSHOWN = 1024 * 1024;

class AgentTerminal implements vscode.Pseudoterminal {
  readonly #written = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.#written.event;
  readonly terminal = vscode.window.createTerminal({
    name: "Agent",
    iconPath: new vscode.ThemeIcon("comment-discussion"),
    isTransient: true,
    pty: this,
  });
  /** Ends the command that is running here. */
  stop: AbortController | undefined;
  isClosed = false;
  /** VS Code drops what is written before `open`. */
  #unshown: string | undefined = "";

  open(): void {
    this.#written.fire(this.#unshown ?? "");
    this.#unshown = undefined;
  }

  close(): void {
    this.isClosed = true;
    this.stop?.abort();
  }

  handleInput(keys: string): void {
    if (keys.includes(CTRL_C)) this.stop?.abort();
  }

  write(text: string): void {
    if (this.#unshown === undefined) this.#written.fire(forTerminal(text));
    else this.#unshown = (this.#unshown + forTerminal(text)).slice(-MOST_UNSHOWN);
  }
}

export class AgentTerminals implements vscode.Disposable {
  #all: AgentTerminal[] = [];

  constructor(private readonly folderOf: (sessionId: string) => Promise<string>) {}

  readonly run: TerminalHandler = async (request, context) => {
    const shown = this.#idle();
    const stop = (shown.stop = new AbortController());
    const write = (text: string) => {
      context.write(text);
      shown.write(text);
    };
    shown.write(`\x1b[0;1m$ ${[request.command, ...(request.args ?? [])].join(" ")}\x1b[0m\n`);
    try {
      const cwd = request.cwd ?? (await this.folderOf(request.sessionId));
      const signal = AbortSignal.any([context.signal, stop.signal]);
      const code = await runCommand({ ...request, cwd }, { write, signal });
      shown.write(`\x1b[0;2m${code === null ? "Stopped" : `Exit code ${code}`}\x1b[0m\n\n`);
      return code;
    } catch (error) {
      shown.write(`${messageOf(error)}\n\n`);
      throw error;
    } finally {
      shown.stop = undefined;
    }
  };

  dispose(): void {
    for (const { terminal } of this.#all) terminal.dispose();
  }

  #idle(): AgentTerminal {
    this.#all = this.#all.filter((shown) => !shown.isClosed);
    const idle = this.#all.find((shown) => !shown.stop);
    if (idle) return idle;
    const added = new AgentTerminal();
    this.#all.push(added);
    return added;
  }
}
