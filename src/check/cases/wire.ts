// How replies were spelled. Parley's readers forgive all of this, but other clients do not.
import { GRPC } from "../../bindings/grpc/protocol.ts";
import { REST } from "../../bindings/rest/routes.ts";
import type { EnumSchema, Field, Schema } from "../../protocol/codec/schema.ts";
import { ERROR_CODES } from "../../protocol/errors.ts";
import { isRecord, type JsonValue } from "../../protocol/values.ts";
import { contrast, differenceAt, MOST_DIFFERENCES, pathTo } from "../differences.ts";
import type { Lane } from "../lane.ts";
import { failed, type Observation, PASSED, untested, warning } from "../observation.ts";
import type { Difference } from "../report.ts";
import type { Case, Session } from "../session.ts";

/** One member of a reply. It has no `field` if the schema does not know it, and no `value` if it is absent. */
interface Member {
  readonly path: string;
  readonly key: string;
  readonly field: Field | undefined;
  readonly value: JsonValue | undefined;
}

const BINARY = untested("The check sees this binding's replies only once they are decoded.");
const UTC = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z$/;

/** A captured HTTP body comes after its status. */
function parse(received: string): { status: number; json: unknown } {
  const [, status = "200", body = ""] = /^(?:(\d{3})\n)?(.*)$/s.exec(received) ?? [];
  try {
    return { status: Number(status), json: JSON.parse(body) };
  } catch {
    // The case that got this reply has already failed on it.
    return { status: Number(status), json: undefined };
  }
}

function* membersOf(schema: Schema, json: unknown, parent: string): Generator<Member> {
  if (!isRecord(json)) return;
  const present = new Set<Field | undefined>();
  for (const [key, member] of Object.entries(json as Record<string, JsonValue>)) {
    const field = schema.byName.get(key);
    const path = pathTo(parent, key);
    present.add(field);
    yield { path, key, field, value: member };
    if (field?.kind !== "message" || field.shape === "map") continue;
    for (const element of [member].flat())
      yield* membersOf(field.type as Schema, element, field.shape === "list" ? `${path}[]` : path);
  }
  for (const field of schema.required) {
    if (!present.has(field))
      yield { path: pathTo(parent, field.name), key: field.name, field, value: undefined };
  }
}

function membersSeen(lane: Lane, session: Session): Member[] {
  return session.on(lane).captures.flatMap(({ schema, received }) =>
    received.map(parse).flatMap(({ status, json }) => {
      if (status !== 200 || !isRecord(json) || json.error) return [];
      return [...membersOf(schema, lane.binding === REST ? json : json.result, schema.name)];
    }),
  );
}

interface Spelling {
  applies(member: Member): boolean;
  /** What is wrong with it, if anything. */
  faultIn(member: Member): Difference | undefined;
  readonly verdict: Observation;
}

function spelling({ applies, faultIn, verdict }: Spelling): Pick<Case, "isNew" | "probe"> {
  const probe = (lane: Lane, session: Session): Observation => {
    if (lane.binding === GRPC) return BINARY;
    const members = membersSeen(lane, session).filter(applies);
    if (members.length === 0) return untested("No reply had such a field.");
    const faults = new Map(
      members.flatMap((member) => faultIn(member) ?? []).map((fault) => [fault.path, fault]),
    );
    if (faults.size === 0) return PASSED;
    return {
      ...verdict,
      reference: "the specification",
      differences: [...faults.values()].slice(0, MOST_DIFFERENCES),
    };
  };
  return { isNew: true, probe };
}

export const WIRE: readonly Case[] = [
  {
    id: "wire.names",
    title: "Field names are camelCase",
    section: "5.5",
    ...spelling({
      applies: ({ field }) => field !== undefined,
      faultIn: ({ path, key, field }) =>
        key === field?.name ? undefined : differenceAt(path, field?.name, key),
      verdict: failed("A field has its protobuf name."),
    }),
  },
  {
    id: "wire.enums",
    title: "Enums are written by name",
    section: "5.5",
    ...spelling({
      applies: ({ field, value }) => field?.kind === "enum" && value != null,
      faultIn({ path, field, value }) {
        const { names, numbers } = (field as Field).type as EnumSchema;
        if (numbers.has(value as string)) return undefined;
        return differenceAt(path, names.get(value as number) ?? `a name such as ${names.get(1)}`, value);
      },
      verdict: failed("An enum is not written as the schema names it."),
    }),
  },
  {
    id: "wire.timestamps",
    title: "Timestamps are ISO 8601 in UTC",
    section: "5.6.1",
    ...spelling({
      applies: ({ field, value }) => field?.kind === "timestamp" && value != null,
      faultIn: ({ path, value }) =>
        typeof value === "string" && UTC.test(value)
          ? undefined
          : differenceAt(path, "YYYY-MM-DDTHH:mm:ss.sssZ", value),
      verdict: failed("A timestamp has another form, or another zone."),
    }),
  },
  {
    id: "wire.required",
    title: "Required fields are there, even if empty",
    section: "5.7",
    ...spelling({
      applies: ({ field }) => field?.presence === "checked" || field?.presence === "filled",
      faultIn: ({ path, value }) => (value == null ? differenceAt(path, "a value", value) : undefined),
      verdict: failed("A required field is left out."),
    }),
  },
  {
    id: "wire.extra",
    title: "Replies have no fields outside the schema",
    section: "5.7",
    ...spelling({
      applies: () => true,
      faultIn: ({ path, field, value }) => (field ? undefined : differenceAt(path, undefined, value)),
      verdict: warning("Clients that parse strictly refuse a field that the schema lacks."),
    }),
  },
  {
    id: "wire.error-code",
    title: "An error has its binding's own code",
    section: "5.4",
    isNew: true,
    probe(lane, session) {
      if (lane.binding === GRPC) return BINARY;
      const { error, capture } = session.on(lane).missingTask ?? {};
      const replies = capture?.received.map(parse) ?? [];
      const { status, json } = replies.findLast((reply) => isRecord(reply.json)) ?? {};
      if (error?.reason !== "TASK_NOT_FOUND" || !isRecord(json))
        return untested("There was no such error to look at.");
      const { http, jsonRpc } = ERROR_CODES.TASK_NOT_FOUND;
      const code = isRecord(json.error) ? (json.error.code as JsonValue) : null;
      const [expected, actual] = lane.binding === REST ? [http, status ?? null] : [jsonRpc, code];
      if (actual === expected) return PASSED;
      return {
        ...failed("The code is not that of TASK_NOT_FOUND, and many clients read nothing else."),
        ...contrast("the specification", { code: expected }, { code: actual }),
      };
    },
  },
];
