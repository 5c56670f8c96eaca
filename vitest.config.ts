import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const shared = {
  testTimeout: 30_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 15_000, interval: 20 } },
  setupFiles: ["test/support/setup.ts"],
};

export default defineConfig({
  resolve: { alias: { "parley-a2a": fileURLToPath(new URL("src/index.ts", import.meta.url)) } },
  test: {
    // Most tests wait on sockets and child processes, so a worker for every core still leaves room.
    maxWorkers: "100%",
    globalSetup: ["test/support/build.ts"],
    projects: [
      {
        extends: true,
        test: { ...shared, name: "core", include: ["test/**/*.test.ts"], exclude: ["test/system/**"] },
      },
      {
        // These suites need other programs: Python, Go, PostgreSQL, clamd, mosquitto, nginx, Chromium.
        extends: true,
        test: { ...shared, name: "system", include: ["test/system/**/*.test.ts"], testTimeout: 120_000 },
      },
    ],
  },
});
