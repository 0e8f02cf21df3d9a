import type { HistoryPage, Methods } from "./generated.js";
import { type Frame, Mirror } from "./mirror.js";
import type { CommandNode, FlowNode } from "./nodes.js";
import type { Values } from "./values.js";

/** Calls an extension method, named without the leading underscore. */
export type Call = <Name extends keyof Methods>(
  method: Name,
  params: Methods[Name]["params"],
) => Promise<Methods[Name]["result"]>;

/** A live view of one session, whichever window changes it. */
export interface Session {
  readonly id: string;
  readonly values: Values;
  /** The transcript as far back as it has been read. A new array after each change to it. */
  readonly nodes: readonly FlowNode[];
  /** Whether `loadOlder` has more to read. */
  readonly hasMore: boolean;
  /** Why the view has stopped following the log, if it has. Open the session again to go on. */
  readonly error: Error | undefined;
  /** Call `listener` after any change, until the function returned is called. */
  readonly subscribe: (listener: () => void) => () => void;
  /** Run a command and wait for its outcome. Rejects if the line is no command. */
  execute(line: string): Promise<CommandNode>;
  /** Put the page before the oldest one in front of `nodes`. */
  loadOlder(maxMessages?: number): Promise<void>;
  /** Stop following the session. It stays open in the adapter. */
  close(): Promise<void>;
}

export class LiveSession implements Session {
  error: Error | undefined;
  readonly #mirror = new Mirror();
  readonly #listeners = new Set<() => void>();
  #fillingGap = true; // `open` reads the first tail page

  constructor(
    readonly id: string,
    private readonly call: Call,
    private readonly forget: () => void,
  ) {}

  get values(): Values {
    return this.#mirror.values;
  }

  get nodes(): readonly FlowNode[] {
    return this.#mirror.flow.nodes;
  }

  get hasMore(): boolean {
    return this.#mirror.hasMore;
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    const own = () => listener();
    this.#listeners.add(own);
    return () => void this.#listeners.delete(own);
  };

  async execute(line: string): Promise<CommandNode> {
    if (this.error) throw this.error;
    const startSeq = this.#mirror.lastSeq + 1;
    const reply = await this.call("command.execute", { sessionId: this.id, line });
    if (reply.commandId === undefined)
      throw new Error(`${JSON.stringify(line)} is not a command. Try /help.`);
    for (;;) {
      const node = this.#mirror.flow.command(reply.commandId);
      if (node?.name && node.status !== "running") {
        await this.#catchUp();
        return node;
      }
      // Filling a wide gap can leave the command behind the first page.
      if (this.hasMore && this.#mirror.firstSeq > startSeq) await this.loadOlder();
      else await this.#nextChange();
    }
  }

  async loadOlder(maxMessages?: number): Promise<void> {
    if (!this.hasMore) return;
    if (this.error) throw this.error;
    const beforeSeq = this.#mirror.firstSeq;
    this.#mirror.addOlder(beforeSeq, await this.#history({ beforeSeq, maxMessages }));
    this.#announce();
  }

  async close(): Promise<void> {
    if (this.error) return;
    this.end(new Error(`Session ${this.id} was closed.`));
    await this.call("session.unsubscribe", { sessionId: this.id });
  }

  async open(): Promise<void> {
    await this.call("session.subscribe", { sessionId: this.id });
    await this.#fillGap();
  }

  receive(frame: Frame): void {
    if (frame.method === "session/deleted") {
      return this.end(new Error(`Session ${this.id} was deleted.`));
    }
    this.#mirror.addFrame(frame);
    if (this.#mirror.hasGap && !this.#fillingGap) this.#fillGap().catch((error) => this.end(error));
    this.#announce();
  }

  end(reason: unknown): void {
    if (this.error) return;
    this.error = reason instanceof Error ? reason : new Error(String(reason));
    this.forget();
    this.#announce();
  }

  async #fillGap(): Promise<void> {
    this.#fillingGap = true;
    let before;
    do {
      before = this.#mirror.lastSeq;
      this.#addTail(await this.#history());
    } while (this.#mirror.hasGap && this.#mirror.lastSeq > before);
    this.#fillingGap = false;
  }

  /** Frames may trail a reply. The shortest tail page most often has all that they bring. */
  async #catchUp(): Promise<void> {
    const page = await this.#history({ maxMessages: 1 });
    this.#addTail(this.#mirror.joins(page) ? page : await this.#history());
  }

  #history(params: { beforeSeq?: number; maxMessages?: number } = {}): Promise<HistoryPage> {
    return this.call("session.history", { sessionId: this.id, stream: false, ...params });
  }

  #addTail(page: HistoryPage): void {
    this.#mirror.addTail(page);
    this.#announce();
  }

  #nextChange(): Promise<void> {
    if (this.error) return Promise.reject(this.error);
    return new Promise((resolve) => {
      const stop = this.subscribe(() => {
        stop();
        resolve();
      });
    });
  }

  #announce(): void {
    // Each in a microtask of its own, so that no listener's exception reaches the connection.
    for (const listener of this.#listeners) {
      queueMicrotask(() => this.#listeners.has(listener) && listener());
    }
  }
}
