import { SessionProvider } from "acp-adapter-client/react";
import { createRoot } from "react-dom/client";

import { App } from "./App.js";
import { connect } from "./connect.js";

const root = createRoot(document.getElementById("root") as HTMLElement);
try {
  const session = await connect();
  root.render(
    <SessionProvider session={session}>
      <App />
    </SessionProvider>,
  );
} catch (error) {
  root.render(<p role="alert">{(error as Error).message}</p>);
}
