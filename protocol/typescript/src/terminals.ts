import { type CreateTerminalRequest, RequestError } from "@agentclientprotocol/sdk";

import { type Fields, text } from "./json.js";

const MAX_OUTPUT_BYTES = 1024 * 1024;
const KILLED = { exitCode: null, signal: "SIGKILL" };

/** Runs a command until it ends or `signal` aborts. Gives its exit code, or null after a signal. */
export type TerminalHandler = (
  request: CreateTerminalRequest,
  context: { write: (text: string) => void; signal: AbortSignal },
) => Promise<number | null>;

class Terminal {
  readonly killer = new AbortController();
  readonly exited: Promise<Fields>;
  exitStatus: Fields | undefined;
  output = "";
  truncated = false;
  #bytes = 0;
  readonly #limit: number;

  constructor(request: CreateTerminalRequest, run: TerminalHandler, onOutput: () => void) {
    this.#limit = Math.max(0, Math.min(request.outputByteLimit ?? Infinity, MAX_OUTPUT_BYTES));
    const { signal } = this.killer;
    const write = (text: string) => {
      this.#append(text);
      onOutput();
    };
    const exitCode = new Promise<number | null>((resolve, reject) => {
      signal.addEventListener("abort", () => resolve(null));
      run(request, { write, signal }).then(resolve, reject);
    }).catch((error) => {
      write(`${error instanceof Error ? error.message : String(error)}\n`);
      return 1;
    });
    this.exited = exitCode.then(
      (code) => (this.exitStatus = code === null ? KILLED : { exitCode: code, signal: null }),
    );
  }

  #append(text: string): void {
    const encoder = new TextEncoder();
    this.output += text;
    this.#bytes += encoder.encode(text).length;
    const excess = this.#bytes - this.#limit;
    if (excess <= 0) return;
    // Whole characters go: as many as fit into the excess, and one more if that cut one in two.
    const { read, written } = encoder.encodeInto(this.output, new Uint8Array(excess));
    const [cut = ""] = written < excess ? this.output.slice(read, read + 2) : "";
    this.output = this.output.slice(read + cut.length);
    this.#bytes -= written + encoder.encode(cut).length;
    this.truncated = true;
  }
}

/** ACP's five `terminal/*` methods, on one function that runs a command. */
export class Terminals {
  readonly #open = new Map<string, Terminal>();
  #count = 0;

  constructor(
    private readonly run: TerminalHandler,
    private readonly onOutput: () => void,
  ) {}

  output(id: string): string | undefined {
    return this.#open.get(id)?.output;
  }

  async answer(method: string, params: Fields): Promise<Fields> {
    if (method === "terminal/create") {
      const terminalId = `terminal-${Date.now()}-${this.#count++}`;
      const request = params as CreateTerminalRequest;
      this.#open.set(terminalId, new Terminal(request, this.run, this.onOutput));
      return { terminalId };
    }
    const id = text(params.terminalId);
    const terminal = this.#open.get(id);
    if (!terminal) throw new RequestError(-32002, `There is no terminal ${JSON.stringify(id)}.`);
    switch (method) {
      case "terminal/output": {
        const { output, truncated, exitStatus } = terminal;
        return { output, truncated, exitStatus };
      }
      case "terminal/wait_for_exit":
        return terminal.exited;
      case "terminal/kill":
      case "terminal/release":
        if (method === "terminal/release") this.#open.delete(id);
        terminal.killer.abort();
        await terminal.exited;
        return {};
    }
    throw RequestError.methodNotFound(method);
  }

  killAll(): void {
    for (const terminal of this.#open.values()) terminal.killer.abort();
    this.#open.clear();
  }
}
