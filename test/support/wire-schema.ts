import { createRequire } from "node:module";

import protobuf from "protobufjs";
import { inProject } from "./project-root.ts";

/** proto/a2a.proto as protobufjs reads it, with no help from Parley's own codecs. */
export function loadWireSchema(options: protobuf.IParseOptions = {}): protobuf.Root {
  const root = new protobuf.Root();
  root.resolvePath = (_origin, target) =>
    target.startsWith("google/")
      ? createRequire(import.meta.url).resolve(`protobufjs/${target}`)
      : inProject("proto", target);
  root.loadSync("a2a.proto", options).resolveAll();
  return root;
}
