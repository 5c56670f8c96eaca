// A layer may import only the layers listed before it.
const layers = [
  "protocol",
  "egress",
  "parts",
  "negotiation",
  "bindings",
  "store",
  "tasks",
  "server",
  "client",
  "gateway",
  "check",
  "console",
  "cli",
];

module.exports = {
  forbidden: [
    ...layers.slice(0, -1).map((layer, index) => ({
      name: `${layer}-imports-a-later-layer`,
      severity: "error",
      from: { path: `^src/${layer}/` },
      to: { path: `^src/(${layers.slice(index + 1).join("|")})/` },
    })),
    {
      name: "library-imports-a-tool",
      comment: "The console and the command line stay out of the library's import path.",
      severity: "error",
      from: { path: "^src/[^/]+\\.ts$" },
      to: { path: "^src/(console|cli)/" },
    },
    {
      name: "connection-outside-the-guard",
      comment: "Outgoing HTTP goes through src/egress, which checks every address it dials.",
      severity: "error",
      from: { path: "^src/", pathNot: "^src/egress/" },
      to: { path: "node_modules/undici/", dependencyTypesNot: ["type-only"] },
    },
    {
      name: "development-dependency-at-run-time",
      severity: "error",
      from: { path: "^src/", pathNot: "^src/console/app/" },
      to: {
        dependencyTypes: ["npm-dev"],
        dependencyTypesNot: ["type-only", "npm-peer"],
        pathNot: "/@types/",
      },
    },
    {
      name: "cycle",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
