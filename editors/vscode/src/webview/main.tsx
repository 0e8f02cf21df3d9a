import "@vscode/codicons/dist/codicon.css";
import "./style.css";

import type { ProjectionMap } from "acp-adapter-client";
import { type ReactNode, startTransition, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

import { type ChatState, patched } from "../chat/messages.js";
import { Composer } from "./composer.js";
import { addToDraft, focusComposer } from "./drafts.js";
import { host, SessionId, useAct, useMessages } from "./host.js";
import { Icon, IconButton } from "./icon.js";
import { afterPaint } from "./pace.js";
import { Projections } from "./projections.js";
import { announcement } from "./text.js";
import { Transcript } from "./transcript.js";

function App(): ReactNode {
  const [state, setState] = useState<ChatState>();
  const [empty, setEmpty] = useState<{ error: string | null }>();
  const [selection, setSelection] = useState<string | null>(null);
  useMessages((message) => {
    switch (message.type) {
      case "patch": {
        const apply = () => setState((old) => patched(old, message.patch));
        // A transition lets keystrokes go first. Another session shows at once.
        return message.patch.sessionId ? apply() : startTransition(apply);
      }
      case "empty":
        setState(undefined);
        return setEmpty(message);
      case "draft":
        return addToDraft(message.sessionId, message.draft);
      case "selection":
        return setSelection(message.name);
      case "focus":
        return focusComposer();
    }
  });
  useEffect(() => host.postMessage({ type: "ready" }), []);
  // The host waits for this before it sends the next patch.
  useEffect(() => {
    if (state) afterPaint(() => host.postMessage({ type: "drawn" }));
  }, [state]);

  if (state) {
    return (
      <SessionId key={state.sessionId} value={state.sessionId}>
        <Chat state={state} selection={selection} />
      </SessionId>
    );
  }
  if (!empty) return <div className="progress" role="progressbar" aria-label="Opening the chat" />;
  return (
    <div className="blank">
      <p role={empty.error ? "alert" : undefined}>{empty.error ?? "No session is open."}</p>
      <button className="primary" onClick={() => host.postMessage({ type: "newSession" })}>
        New Session
      </button>
    </div>
  );
}

function Chat({ state, selection }: { state: ChatState; selection: string | null }): ReactNode {
  const act = useAct();
  const status = (state.values as Partial<ProjectionMap>).status?.state ?? "idle";
  const busy = status !== "idle" || state.queued.length > 0;
  return (
    <main data-status={status} data-busy={busy}>
      <Transcript state={state} status={status} />
      {state.error && (
        <div className="banner" role="alert">
          <Icon name="error" />
          <span>
            {state.error}{" "}
            {state.needsLogin && (
              <button className="link" onClick={() => host.postMessage({ type: "login" })}>
                Log In
              </button>
            )}
          </span>
          <IconButton icon="close" label="Dismiss" onClick={() => act({ type: "dismiss" })} />
        </div>
      )}
      <Projections values={state.values} />
      <Composer state={state} busy={busy} selection={selection} />
      <div className="unseen" role="status">
        {announcement(status, state.entries)}
      </div>
    </main>
  );
}

createRoot(document.body.appendChild(document.createElement("div"))).render(<App />);
