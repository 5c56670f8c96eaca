// Messages that break the schema. Refusing them is a SHOULD, but doing so on every interface or none is a MUST.
import { GRPC } from "../../bindings/grpc/protocol.ts";
import type { Message, Part, Role, SendMessageRequest } from "../../protocol/model.ts";
import { type Alteration, canAlter } from "../altered.ts";
import type { Answer, Lane } from "../lane.ts";
import { type Observation, unlessEverywhere, untested, warning } from "../observation.ts";
import { expectRefusal } from "../refusal.ts";
import type { Case, Session } from "../session.ts";

const TAKEN = unlessEverywhere(warning("The message was taken."));
const UNDECLARED_TYPE = "application/vnd.parley.check";
const SOME_BYTES = Buffer.from("parley");

const BAD_BASE64: Alteration = { json: (body) => body.replace(SOME_BYTES.toString("base64"), "not*base64!") };

function judgeInvalid(lane: Lane, { error }: Answer<unknown>): Observation {
  const isEchoed =
    error?.reason === "INVALID_AGENT_RESPONSE" && /^task\.(?:history|artifacts)/.test(error.field ?? "");
  if (error === undefined || isEchoed) return TAKEN;
  if (error.reason === "CONTENT_TYPE_NOT_SUPPORTED")
    return untested("The agent refused the media type, and may not have looked further.");
  return expectRefusal(lane, error, "INVALID_PARAMS", "INVALID_REQUEST", "PARSE_ERROR");
}

/**
 * The writers check nothing, so this goes on the wire as it is. A copy of it in the reply's history would
 * make the reply unreadable, and with it the id of a task that has to be canceled.
 */
function invalid(session: Session, members: Partial<Message>): SendMessageRequest {
  return { ...session.request(members), configuration: { returnImmediately: true, historyLength: 0 } };
}

function sending(members: Partial<Message>): Pick<Case, "effect" | "section" | "probe"> {
  return {
    effect: "message",
    section: "5.7",
    probe: async (lane, session) => judgeInvalid(lane, await lane.send(invalid(session, members))),
  };
}

export const INVALID_MESSAGES: readonly Case[] = [
  {
    id: "invalid.role",
    title: "An unspecified role is refused",
    ...sending({ role: "ROLE_UNSPECIFIED" as Role }),
  },
  {
    id: "invalid.no-parts",
    title: "A message without Parts is refused",
    isNew: true,
    ...sending({ parts: [] }),
  },
  {
    id: "invalid.empty-part",
    title: "A Part without content is refused",
    isNew: true,
    ...sending({ parts: [{} as Part] }),
  },
  {
    id: "invalid.two-contents",
    title: "A Part with two contents is refused",
    section: "4.1.6",
    effect: "message",
    isNew: true,
    async probe(lane, session) {
      if (lane.binding === GRPC) return untested("Protobuf lets the last of two contents win.");
      const parts = [{ text: session.settings.text, data: {} } as unknown as Part];
      return judgeInvalid(lane, await lane.send(invalid(session, { parts })));
    },
  },
  {
    id: "invalid.base64",
    title: "Bytes that are not base64 are refused",
    section: "4.1.6",
    effect: "message",
    isNew: true,
    async probe(lane, session) {
      if (!canAlter(lane.binding, BAD_BASE64)) return untested("The check cannot write this on the binding.");
      const parts = [{ raw: SOME_BYTES, mediaType: "text/plain" }];
      return judgeInvalid(lane, await lane.send(session.request({ parts }), { alteration: BAD_BASE64 }));
    },
  },
  {
    id: "invalid.media-type",
    title: "A media type outside the card is refused",
    section: "3.1.1",
    effect: "message",
    async probe(lane, session) {
      if (session.takes(UNDECLARED_TYPE)) return untested("The card takes any media type.");
      const { error } = await lane.send(
        session.request({ parts: [{ raw: SOME_BYTES, mediaType: UNDECLARED_TYPE }] }),
      );
      return error ? expectRefusal(lane, error, "CONTENT_TYPE_NOT_SUPPORTED") : TAKEN;
    },
  },
  {
    id: "invalid.task",
    title: "A message to an unknown task is refused",
    section: "3.4.2",
    effect: "message",
    isNew: true,
    async probe(lane, session) {
      const { error } = await lane.send(session.request({ taskId: session.missingId }));
      return expectRefusal(lane, error, "TASK_NOT_FOUND");
    },
  },
];
