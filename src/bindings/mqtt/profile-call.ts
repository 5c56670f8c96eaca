// A call in the published profile's form: one whole message each way, no frames, and task ids of the caller's.
import { A2AError, invalidParams } from "../../protocol/errors.ts";
import type { SendMessageRequest } from "../../protocol/model.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { VERSION_PARAMETER } from "../../protocol/parameters.ts";
import { CURRENT_JSON, type JsonCodec, methodFor } from "../dialect.ts";
import { requestTooLarge } from "../http/request-body.ts";
import type { ParsedRequest } from "../http/served-call.ts";
import { type QuietWatch, watchForQuiet } from "../keep-alive.ts";
import { type Properties, TOO_LARGE } from "./broker.ts";
import { NOTHING } from "./frames.ts";
import { VERSION } from "./parameters.ts";
import { type Arrival, ServedCall } from "./served-call.ts";

/** Not every broker says that a topic has no subscriber, so a stream that has nothing to say cannot last. */
const LONGEST_SILENCE_MS = 600_000;

export class ProfileCall extends ServedCall {
  readonly namesTasks = true;
  protected readonly parameterBytesByDefault = 0;
  private body: Buffer;
  private quiet: QuietWatch | undefined;
  private silentMs = 0;

  constructor(arrival: Arrival, body: Buffer) {
    super(arrival);
    this.body = body;
  }

  /** The profile has no place for a version, and is written against this one. */
  protected override readParameters(): ServiceParameters {
    return { [VERSION_PARAMETER]: VERSION, ...super.readParameters() };
  }

  protected receive(): Buffer {
    const { body } = this;
    const { bytes } = this.arrival.site.endpoint.limits;
    this.body = NOTHING;
    if (body.length > bytes) throw requestTooLarge(bytes);
    return body;
  }

  /** The profile's client sends SendMessage, and then waits for the events of the task that it has named. */
  protected override async interpret(parsed: ParsedRequest<JsonCodec>): Promise<ParsedRequest<JsonCodec>> {
    const { operation } = parsed.method;
    if (operation !== "sendMessage" && operation !== "sendStreamingMessage") return parsed;
    const request = parsed.decode() as SendMessageRequest;
    const { taskId, contextId } = request.message;
    if ((this.parameters["a2a-context-id"] ?? contextId) !== contextId)
      throw invalidParams("message.contextId", "is not the one in a2a-context-id.");
    const awaitsEvents = taskId !== undefined && !request.configuration?.returnImmediately;
    const streams = awaitsEvents && (await this.arrival.site.card()).capabilities.streaming;
    return {
      method: streams ? methodFor(CURRENT_JSON, "sendStreamingMessage") : parsed.method,
      decode: () => request,
    };
  }

  /** The broker's acknowledgement is all the backpressure that this form has. */
  protected async sendResult(json: string): Promise<void> {
    this.silentMs = 0;
    this.quiet?.touch();
    const failure = await this.reply(json);
    if (failure?.rule === TOO_LARGE) throw replyDoesNotFit();
    if (failure) this.giveUp(failure);
  }

  protected async sendError(json: string): Promise<void> {
    const failure = await this.reply(json);
    if (failure) this.giveUp(failure);
  }

  /** A message with no correlation means nothing to the caller, but makes the broker say if anyone listens. */
  protected openStream(): void {
    const { keepAliveMs } = this.arrival.site.endpoint;
    this.quiet = watchForQuiet(keepAliveMs, async () => {
      this.silentMs += keepAliveMs;
      const failure = await this.publish(NOTHING, {});
      if (failure || this.silentMs > LONGEST_SILENCE_MS) this.abort();
    });
  }

  /** The caller goes by the task's state. */
  protected endStream(): void {}

  protected release(): void {
    this.quiet?.stop();
  }

  private reply(json: string): Promise<A2AError | undefined> {
    const { correlationData } = this.arrival.path;
    const userProperties = this.takeReplyParameters();
    return this.publish(Buffer.from(json), {
      ...(correlationData.length > 0 && { correlationData }),
      ...(Object.keys(userProperties).length > 0 && { userProperties }),
    });
  }

  private publish(payload: Buffer, properties: Properties): Promise<A2AError | undefined> {
    return this.arrival.broker.publish({ topic: this.arrival.path.topic, payload, properties });
  }
}

function replyDoesNotFit(): A2AError {
  return new A2AError("INVALID_AGENT_RESPONSE", "The reply is larger than the broker allows in one packet.", {
    rule: "reply.size",
    hint: "The task is unharmed. Read it with frames, which have no such limit, or over another binding.",
  });
}
