import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: { dedupe: ["@agentclientprotocol/sdk", "react"] },
  ssr: { resolve: { conditions: ["acp-adapter-source"] } },
  test: {
    expect: { poll: { timeout: 60_000, interval: 100 } },
    projects: [
      { extends: true, test: { name: "unit", include: ["test/unit/**/*.test.{ts,tsx}"] } },
      {
        extends: true,
        test: {
          name: "e2e",
          include: ["test/e2e/**/*.test.ts"],
          globalSetup: "test/e2e/setup.ts",
          fileParallelism: false, // the windows of one server share their settings
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
