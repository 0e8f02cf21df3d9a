import {
  type ClientCapabilities,
  RequestError,
  type RequestPermissionRequest,
} from "@agentclientprotocol/sdk";

import { type Fields, fields, text } from "./json.js";
import { type TerminalHandler, Terminals } from "./terminals.js";

/** Gives an `optionId`, or null to reject. `signal` aborts if the request is withdrawn. */
export type PermissionHandler = (
  request: RequestPermissionRequest,
  signal: AbortSignal,
) => string | null | undefined | Promise<string | null | undefined>;

export interface Handlers {
  onPermission?: PermissionHandler;
  /** Gives the whole text. The client cuts out the lines that the agent asked for. */
  readFile?: (path: string) => string | Promise<string>;
  writeFile?: (path: string, text: string) => unknown;
  runTerminal?: TerminalHandler;
}

/** What the agent asks of the client: permission, files and terminals. */
export class AgentRequests {
  readonly terminals: Terminals | undefined;
  readonly #questions = new Map<() => void, string>();

  constructor(
    private readonly handlers: Handlers,
    onOutput: () => void,
  ) {
    this.terminals = handlers.runTerminal && new Terminals(handlers.runTerminal, onOutput);
  }

  get capabilities(): ClientCapabilities {
    const { readFile, writeFile, runTerminal } = this.handlers;
    return {
      fs: { readTextFile: !!readFile, writeTextFile: !!writeFile },
      terminal: !!runTerminal,
    };
  }

  /** Undefined for a request that no handler takes. */
  answer(method: string, params: Fields, signal: AbortSignal): Promise<Fields> | undefined {
    const { onPermission, readFile, writeFile } = this.handlers;
    const path = text(params.path);
    if (method === "session/request_permission" && onPermission) {
      return this.#permit(onPermission, params as RequestPermissionRequest, signal);
    }
    if (method === "fs/read_text_file" && readFile) {
      return onFile(async () => ({ content: excerpt(await readFile(path), params) }));
    }
    if (method === "fs/write_text_file" && writeFile) {
      return onFile(async () => {
        await writeFile(path, text(params.content));
        return {};
      });
    }
    return method.startsWith("terminal/") ? this.terminals?.answer(method, params) : undefined;
  }

  /** ACP has a client that cancels answer the open permission requests itself. */
  cancel(sessionId: string): void {
    for (const [withdraw, askedIn] of this.#questions) if (askedIn === sessionId) withdraw();
  }

  async #permit(ask: PermissionHandler, request: RequestPermissionRequest, signal: AbortSignal) {
    const question = new AbortController();
    const withdraw = () => question.abort();
    signal.addEventListener("abort", withdraw);
    this.#questions.set(withdraw, request.sessionId);
    const withdrawn = new Promise<null>((resolve) => {
      question.signal.addEventListener("abort", () => resolve(null));
    });
    try {
      const choice = await Promise.race([withdrawn, ask(request, question.signal)]);
      const optionId = choice ?? request.options.find((o) => o.kind === "reject_once")?.optionId;
      const stands = optionId !== undefined && !question.signal.aborted;
      return { outcome: stands ? { outcome: "selected", optionId } : { outcome: "cancelled" } };
    } finally {
      this.#questions.delete(withdraw);
    }
  }
}

/** Node and VS Code each have a code of their own for a missing file. */
function onFile(work: () => Promise<Fields>): Promise<Fields> {
  return work().catch((error: unknown) => {
    const { code, message } = fields(error);
    const isMissing = code === "ENOENT" || code === "FileNotFound";
    throw isMissing ? new RequestError(-32002, text(message)) : error;
  });
}

/** The lines that the agent asked for, which count from 1. */
function excerpt(whole: string, { line, limit }: Fields): string {
  const lines = whole.split(/(?<=\n)/).slice(Math.max(Number(line ?? 1), 1) - 1);
  return lines.slice(0, Number(limit ?? Infinity)).join("");
}
