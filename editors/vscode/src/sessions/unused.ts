import type * as vscode from "vscode";

import type { AdapterOwner } from "../adapter-owner.js";
import type { ChatView } from "../chat/view.js";
import type { SessionRows } from "./rows.js";

const MOST_OPEN = 8;

/** Some agents run a process for each open session, so those not shown for long are closed. */
export function closeUnused(
  owner: AdapterOwner,
  sessions: SessionRows,
  chat: ChatView,
  onError: (error: unknown) => void,
): vscode.Disposable {
  const recent = new Set<string>();
  return chat.onDidChangeCurrent(() => {
    const id = chat.current?.id;
    if (id === undefined) return;
    recent.delete(id);
    for (const old of [...recent.add(id)].slice(0, -MOST_OPEN)) {
      if ((sessions.find(old)?.state ?? "idle") !== "idle") continue;
      recent.delete(old);
      owner.adapter?.closeSession(old).catch(onError);
    }
  });
}
