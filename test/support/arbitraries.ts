// Generators of valid protocol objects, in the form that the codecs give them.
import fc from "fast-check";

const text = fc.string({ unit: "grapheme", maxLength: 40 });
const name = fc.string({ unit: "grapheme", minLength: 1, maxLength: 12 });
const optional = (members, required = []) =>
  fc.record(members, { requiredKeys: required, noNullPrototype: true });

// JSON text has no negative zero, and a round trip through it also gives plain prototypes.
export const jsonValue = fc
  .jsonValue({ maxDepth: 3, stringUnit: "grapheme" })
  .map((value) => JSON.parse(JSON.stringify(value)));

const jsonObject = fc.dictionary(text, jsonValue, { maxKeys: 3, noNullPrototype: true });

const timestamp = fc
  .date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true })
  .map((date) => date.toISOString());

export const part = fc
  .tuple(
    fc.oneof(
      text.map((value) => ({ text: value })),
      fc.uint8Array().map((bytes) => ({ raw: Buffer.from(bytes) })),
      text.map((url) => ({ url })),
      jsonValue.map((data) => ({ data })),
    ),
    optional({ metadata: jsonObject, filename: name, mediaType: name }),
  )
  .map(([content, labels]) => ({ ...content, ...labels }));

const parts = fc.array(part, { minLength: 1, maxLength: 3 });

export const message = optional(
  {
    messageId: name,
    role: fc.constantFrom("ROLE_USER", "ROLE_AGENT"),
    parts,
    contextId: name,
    metadata: jsonObject,
    extensions: fc.array(text, { minLength: 1, maxLength: 2 }),
  },
  ["messageId", "role", "parts"],
);

export const artifact = optional({ artifactId: fc.constantFrom("a", "b", "c"), parts, name }, [
  "artifactId",
  "parts",
]);

export const status = optional(
  { state: fc.constantFrom("TASK_STATE_WORKING", "TASK_STATE_INPUT_REQUIRED"), message, timestamp },
  ["state"],
);

export const task = optional(
  {
    id: name,
    status,
    contextId: name,
    artifacts: fc.array(artifact, { minLength: 1, maxLength: 2 }),
    history: fc.array(message, { minLength: 1, maxLength: 2 }),
    metadata: jsonObject,
  },
  ["id", "status"],
);
