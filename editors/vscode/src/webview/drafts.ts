import { useSyncExternalStore } from "react";

import type { Draft } from "../chat/messages.js";
import { host } from "./host.js";

export const EMPTY: Draft = { text: "", attachments: [] };

const drafts = new Map(Object.entries(host.getState() ?? {}));
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useDraft(sessionId: string): Draft {
  return useSyncExternalStore(subscribe, () => drafts.get(sessionId) ?? EMPTY);
}

/** Whether the draft is to take the place of that turn. */
export function useIsReplaced(sessionId: string, turn: number | undefined): boolean {
  const read = () => turn !== undefined && drafts.get(sessionId)?.replaces === turn;
  return useSyncExternalStore(subscribe, read);
}

export function setDraft(sessionId: string, draft: Draft): void {
  if (!draft.text && !draft.attachments.length && !draft.replaces) drafts.delete(sessionId);
  else drafts.set(sessionId, draft);
  // Images would be copied out at each keystroke, so a reload does not bring them back.
  const kept = [...drafts].map(([id, { attachments, ...rest }]): [string, Draft] => {
    return [id, { ...rest, attachments: attachments.filter(({ type }) => type !== "image") }];
  });
  host.setState(Object.fromEntries(kept));
  for (const listener of listeners) listener();
}

/** Add to what the user has written, and lose none of it. */
export function addToDraft(sessionId: string, more: Draft): void {
  const old = drafts.get(sessionId) ?? EMPTY;
  const all = [...old.attachments, ...more.attachments];
  setDraft(sessionId, {
    text: [old.text, more.text].filter(Boolean).join("\n\n"),
    attachments: [...new Map(all.map((block) => [JSON.stringify(block), block])).values()],
    replaces: more.replaces ?? old.replaces,
  });
}

export function focusComposer(): void {
  document.getElementById("prompt")?.focus();
}
