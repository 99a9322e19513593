import { defineConfig } from "vitest/config";

const SHARED = "**/*.shared.test.ts";
const CLUSTER = "**/*.cluster.test.ts";
const INSTALL = "**/*.install.test.ts";

export default defineConfig({
  test: {
    globalSetup: "scripts/compile.ts",
    projects: [
      {
        test: {
          name: "unit",
          include: ["{src,test}/**/*.test.ts"],
          exclude: [SHARED, CLUSTER, INSTALL],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      // Each of these starts a real control plane.
      { test: { name: "cluster", include: [`{src,test}/${CLUSTER}`], testTimeout: 420_000, hookTimeout: 600_000 } },
      // These need a git checkout and a package registry, and rebuild dist/.
      { test: { name: "install", include: [`test/${INSTALL}`], testTimeout: 420_000 } },
      // These read reference data that is not part of the project, from a folder beside it.
      { test: { name: "shared", include: [`{src,test}/${SHARED}`], testTimeout: 420_000, hookTimeout: 600_000 } },
    ],
  },
});
