import { defineConfig } from "vitest/config";

import tests from "../../vitest.config.js";

export default defineConfig({
  ...tests,
  test: {
    expect: tests.test?.expect,
    include: ["test/bench/chat.ts"],
    globalSetup: "test/e2e/setup.ts",
    disableConsoleIntercept: true,
    testTimeout: 1_800_000,
    hookTimeout: 180_000,
  },
});
