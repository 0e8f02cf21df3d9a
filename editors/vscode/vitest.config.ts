import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: { dedupe: ["@agentclientprotocol/sdk", "react"] },
  ssr: { resolve: { conditions: ["acp-adapter-source"] } },
  test: {
    projects: [
      { extends: true, test: { name: "unit", include: ["test/unit/**/*.test.{ts,tsx}"] } },
    ],
  },
});
