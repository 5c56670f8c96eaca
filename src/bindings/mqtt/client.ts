import type { A2AError } from "../../protocol/errors.ts";
import type { BindingClient, Target } from "../binding.ts";
import { CURRENT_JSON, methodFor } from "../dialect.ts";
import { connectionLost } from "../failures.ts";
import { withMember, writeRequest } from "../jsonrpc/envelope.ts";
import { createTransport } from "../transport.ts";
import type { Broker, Publication } from "./broker.ts";
import { connectAsCaller } from "./caller.ts";
import { readFrame, signal, type UserProperties, WIRE, WIRE_VERSION, writeFrame } from "./frames.ts";
import { OutboundCall, type Outgoing } from "./outbound-call.ts";
import {
  checkPrivacy,
  isPrivate,
  PARAMETER_BYTES,
  sizeOfParameters,
  VERSION,
  writeParameters,
} from "./parameters.ts";
import { vanishedIn } from "./presence.ts";
import { MQTT } from "./settings.ts";
import { isPlainTopic, Topics, uniqueSuffix } from "./topics.ts";

interface Line {
  readonly broker: Broker;
  readonly replyTopic: string;
}

/** The calls on one connection. Each carries its own credentials, so different callers' calls may share it. */
class Connection {
  isOver = false;
  private readonly topics: Topics;
  private readonly calls = new Map<string, OutboundCall>();
  /** Undefined if it could not be opened. */
  private readonly opening: Promise<Line | undefined>;
  private broker: Broker | undefined;

  constructor(target: Target) {
    this.topics = new Topics(target.url);
    this.opening = this.open(target).catch((error: unknown) => void this.end(connectionLost(error, true)));
  }

  request(outgoing: Omit<Outgoing, "forget">, properties: UserProperties, text: string): Promise<unknown> {
    const correlation = uniqueSuffix();
    const forget = (): void => {
      this.calls.delete(correlation);
      this.broker?.hold(this.calls.size > 0);
    };
    const call = new OutboundCall({ ...outgoing, forget });
    this.calls.set(correlation, call);
    this.broker?.hold(true);
    this.opening.then((line) => {
      if (!line) return;
      const path = {
        topic: this.topics.request,
        responseTopic: line.replyTopic,
        correlationData: Buffer.from(correlation),
      };
      call.start(line.broker, path, properties, text);
    });
    return call.pending.result;
  }

  close(): void {
    this.opening.then((line) => line?.broker.close());
  }

  private async open(target: Target): Promise<Line> {
    const line = await connectAsCaller(target);
    const { broker, replyTopic } = line;
    broker.closed.then((error) => this.end(error));
    broker.onMessage = (message) => {
      if (message.topic === replyTopic) this.receive(line, message);
      else this.notice(vanishedIn(message));
    };
    // Without this, a replica that vanishes is still noticed, but only by its silence.
    broker.subscribe(this.topics.discovery).catch(() => {});
    await broker.subscribe(replyTopic).catch(async (error: unknown) => {
      this.end(error as A2AError);
      await broker.close();
    });
    this.broker = broker;
    broker.hold(this.calls.size > 0);
    return line;
  }

  private receive({ broker, replyTopic }: Line, message: Publication): void {
    const { responseTopic: inbox, correlationData } = message.properties;
    const frame = readFrame(message);
    // Whoever can write to the reply topic must not be able to make this client publish elsewhere.
    const isInbox =
      typeof inbox === "string" && inbox.startsWith(this.topics.inbox("")) && isPlainTopic(inbox);
    if (!frame || !isInbox || !Buffer.isBuffer(correlationData)) return;
    if (this.calls.get(correlationData.toString())?.receive(frame, inbox)) return;
    if (frame.kind === "take" || frame.kind === "ping")
      broker.publish(
        writeFrame({ topic: inbox, responseTopic: replyTopic, correlationData }, signal("stop")),
      );
  }

  private notice(vanished: string | undefined): void {
    if (vanished === undefined) return;
    const inbox = this.topics.inbox(vanished);
    for (const call of this.calls.values())
      if (call.inbox === inbox) call.broken(connectionLost(undefined, false));
  }

  private end(error: A2AError): void {
    this.isOver = true;
    for (const call of this.calls.values()) call.broken(error);
  }
}

export const mqttClient: BindingClient = {
  name: MQTT,
  versions: [VERSION],
  open(target) {
    const isLinkPrivate = isPrivate(target.url);
    let connection: Connection | undefined;
    let lastId = 0;
    return createTransport(
      target,
      (operation, request, call, inFlight) => {
        checkPrivacy(call.parameters, isLinkPrivate);
        const method = methodFor(CURRENT_JSON, operation);
        const properties = { [WIRE]: WIRE_VERSION, ...writeParameters(call.parameters) };
        const plain = writeRequest(++lastId, method, request, target);
        const text = withMember(plain, PARAMETER_BYTES, sizeOfParameters(properties));
        if (!connection || connection.isOver) connection = new Connection(target);
        return connection.request({ target, method, call, inFlight }, properties, text);
      },
      () => connection?.close(),
    );
  },
};
