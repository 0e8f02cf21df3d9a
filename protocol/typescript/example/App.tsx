import { useChat, useProjection, useSession } from "acp-adapter-client/react";
import { type ReactNode, useState } from "react";

import { Transcript } from "./Transcript.js";

// The key of the plugin in stars.py. This is all that the client needs to know of it.
declare module "acp-adapter-client" {
  interface ProjectionMap {
    stars: number;
  }
}

type Attempt = (action: Promise<unknown>) => void;

export function App(): ReactNode {
  const [failure, setFailure] = useState<Error>();
  const { prompt, error = failure } = useChat();
  const attempt: Attempt = (action) => {
    setFailure(undefined);
    action.catch(setFailure);
  };
  return (
    <>
      <header>
        <h1>{useProjection("title") ?? "New session"}</h1>
        <Stars attempt={attempt} />
        <PlanSwitch attempt={attempt} />
      </header>
      <Transcript attempt={attempt} />
      <Todos />
      <footer>
        {error && <p role="alert">{error.message}</p>}
        <form action={(form) => attempt(prompt(form.get("prompt") as string))}>
          <input name="prompt" aria-label="Prompt" placeholder="A prompt, or /help" required />
          <button>Send</button>
        </form>
      </footer>
    </>
  );
}

function Stars({ attempt }: { attempt: Attempt }): ReactNode {
  const session = useSession();
  const stars = useProjection("stars");
  if (stars === undefined) return null;
  return (
    <button title="Star this session" onClick={() => attempt(session.execute("/star"))}>
      ★ {stars}
    </button>
  );
}

/** Keeps no state of its own: it sends a command, and the projection moves it. */
function PlanSwitch({ attempt }: { attempt: Attempt }): ReactNode {
  const session = useSession();
  const plan = useProjection("plan");
  if (plan === undefined) return null;
  const wanted = plan.active !== plan.pending;
  const toggle = () => attempt(session.execute(wanted ? "/plan off" : "/plan"));
  return (
    <label>
      <input type="checkbox" role="switch" checked={wanted} onChange={toggle} /> Plan mode
      {plan.pending && <small> from the next turn</small>}
    </label>
  );
}

function Todos(): ReactNode {
  const todos = useProjection("todos") ?? [];
  return (
    <aside>
      <h2>Todos</h2>
      <ul>
        {todos.map(({ content, status }, index) => (
          <li key={index} data-status={status}>
            {content}
          </li>
        ))}
      </ul>
    </aside>
  );
}
