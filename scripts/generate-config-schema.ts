// Writes the JSON Schema of parley.yaml, for editors.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { configFile } from "../src/gateway/settings.ts";
import { jsonSchemaOf } from "../src/protocol/settings/interpret.ts";

const TARGET = "schema/parley.schema.json";

writeFileSync(TARGET, JSON.stringify(jsonSchemaOf(configFile)));
execFileSync("npx", ["biome", "format", "--write", TARGET], { stdio: "inherit" });
