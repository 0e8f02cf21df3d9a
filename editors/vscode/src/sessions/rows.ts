import { homedir } from "node:os";

import type { Adapter, SessionList, SessionRow } from "acp-adapter-client";
import * as vscode from "vscode";

import type { AdapterOwner } from "../adapter-owner.js";
import { folders } from "../settings.js";

const PAGE = 100;
const MOST = 1000;

export function titleOf(row: { title?: string | null }): string {
  return row.title || "New session";
}

/** The sessions of this workspace's folders, newest first, as any window changes them. */
export class SessionRows implements vscode.Disposable {
  rows: readonly SessionRow[] = [];
  hasMore = false;
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #subscriptions: vscode.Disposable[];
  #adapter: Adapter | undefined;
  #lists = new Map<SessionList, () => void>();
  #limit = PAGE;
  #following = Promise.resolve();

  constructor(
    private readonly owner: AdapterOwner,
    private readonly onError: (error: unknown) => void,
  ) {
    this.#subscriptions = [
      this.#changed,
      owner.onDidChange(() => owner.adapter !== this.#adapter && this.refresh()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.refresh()),
    ];
  }

  find(sessionId: string | undefined): SessionRow | undefined {
    return this.rows.find((row) => row.sessionId === sessionId);
  }

  /** A search can open a session that has no row here. */
  async folderOf(sessionId: string): Promise<string> {
    const all = async () => (await this.owner.ready()).listSessions({ archived: "include" });
    const row = this.find(sessionId) ?? (await all()).find((row) => row.sessionId === sessionId);
    return row?.cwd ?? folders()[0] ?? homedir();
  }

  showMore(): Promise<void> {
    this.#limit = Math.min(this.#limit + PAGE, MOST);
    return this.refresh();
  }

  /** The adapter tells of changes by itself, but only twice a second. */
  refresh(): Promise<void> {
    return (this.#following = this.#following.then(() => this.#follow()).catch(this.onError));
  }

  dispose(): void {
    for (const subscription of this.#subscriptions) subscription.dispose();
  }

  async #follow(): Promise<void> {
    const adapter = (this.#adapter = this.owner.adapter);
    if (!adapter || adapter.error) return;
    const limit = this.#limit;
    const lists = await Promise.all(folders().map((cwd) => adapter.openList({ cwd, limit })));
    const before = this.#lists;
    this.#lists = new Map(lists.map((list) => [list, list.subscribe(() => this.#merge())]));
    this.#merge();
    for (const [list, unsubscribe] of before) {
      unsubscribe();
      if (!this.#lists.has(list)) await list.close();
    }
  }

  #merge(): void {
    const lists = [...this.#lists.keys()];
    const byId = new Map(lists.flatMap((list) => list.sessions).map((row) => [row.sessionId, row]));
    this.rows = [...byId.values()].sort((a, b) => b.updated - a.updated);
    this.hasMore = this.#limit < MOST && lists.some((list) => list.hasMore);
    this.#changed.fire();
  }
}
