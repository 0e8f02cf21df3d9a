import { copyFile, rm } from "node:fs/promises";

import { build } from "esbuild";

const common = {
  bundle: true,
  minify: true,
  logLevel: "warning",
  conditions: ["acp-adapter-source"],
  // The linked client would else bring its own copy of each peer.
  alias: Object.fromEntries(["@agentclientprotocol/sdk", "react"].map((name) => [name, name])),
};

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    entryPoints: ["src/extension.ts"],
    outfile: "dist/extension.cjs",
    platform: "node",
    target: "node20",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: ["src/webview/main.tsx"],
    outfile: "dist/webview.js",
    target: "es2023",
    loader: { ".ttf": "dataurl" },
  }),
]);
await copyFile("../../LICENSE", "dist/LICENSE");
