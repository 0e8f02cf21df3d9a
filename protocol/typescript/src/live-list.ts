import type { ListedFrame, ListSubscribeParams, SessionRow } from "./generated.js";
import { Listeners } from "./listeners.js";
import type { Call } from "./live-session.js";

/** The newest sessions of a folder, or of all, as any window changes them. */
export interface SessionList {
  /** Newest first. A new array after each change. */
  readonly sessions: readonly SessionRow[];
  /** Whether the limit has left any out. */
  readonly hasMore: boolean;
  /** Call `listener` after any change, until the function returned is called. */
  readonly subscribe: (listener: () => void) => () => void;
  close(): Promise<void>;
}

export class LiveList implements SessionList {
  sessions: readonly SessionRow[] = [];
  hasMore = false;
  readonly #listeners = new Listeners();
  readonly subscribe = this.#listeners.subscribe;

  constructor(
    public params: ListSubscribeParams,
    private readonly call: Call,
    /** False if there is no subscription left to end. */
    private readonly forget: () => boolean,
  ) {}

  async open(): Promise<void> {
    await this.call("session.subscribeList", this.params);
  }

  receive({ sessions, hasMore }: ListedFrame): void {
    [this.sessions, this.hasMore] = [sessions, hasMore];
    this.#listeners.announce();
  }

  async close(): Promise<void> {
    if (this.forget()) await this.call("session.unsubscribeList", { cwd: this.params.cwd });
  }
}
