import { defineConfig } from "vitest/config";

// The limits only end a hang: no test depends on how long anything takes.
export default defineConfig({
  test: {
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
