import { A2AError } from "../../protocol/errors.ts";
import {
  type EventStream,
  OPERATIONS,
  type Operation,
  type RequestOf,
  type ServiceParameters,
} from "../../protocol/operations.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import type { InboundCall, Site } from "../binding.ts";
import { eventJson, type JsonCodec, type Method } from "../dialect.ts";
import { replyHeaders } from "../http/parameters.ts";
import { callerLeft } from "../http/request-body.ts";
import type { ParsedRequest } from "../http/served-call.ts";
import { type RpcId, readRequest, resultWriter, writeError } from "../jsonrpc/envelope.ts";
import { type Broker, UNHEARD } from "./broker.ts";
import type { Path, UserProperties } from "./frames.ts";
import {
  checkPrivacy,
  checkWhole,
  PARAMETER_BYTES,
  readParameters,
  sizeOfParameters,
  VERSION,
} from "./parameters.ts";
import { MQTT } from "./settings.ts";

/** What came with a request, and where its replies go. */
export interface Arrival {
  readonly site: Site;
  readonly broker: Broker;
  readonly isLinkPrivate: boolean;
  readonly path: Path;
  readonly properties: UserProperties;
  readonly deliveryId: string;
  /** Set if the request is not to be served. */
  readonly refusal: A2AError | undefined;
}

/** One call, from its first message to its last. The steps are fixed here, and each form fills in how it is carried. */
export abstract class ServedCall implements InboundCall {
  readonly binding = MQTT;
  readonly version = VERSION;
  readonly replyParameters: Record<string, string> = {};
  readonly deliveryId: string;
  parameters: ServiceParameters = {};
  bytes = 0;
  protected readonly arrival: Arrival;
  /** What a request that does not count its parameters is taken to have sent. */
  protected abstract readonly parameterBytesByDefault: number | undefined;
  private readonly controller = new AbortController();
  private id: RpcId = null;
  private hasReplied = false;

  constructor(arrival: Arrival) {
    this.arrival = arrival;
    this.deliveryId = arrival.deliveryId;
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Never rejects. */
  async answer(): Promise<void> {
    const { endpoint } = this.arrival.site;
    try {
      // In two steps, so that an open stream does not keep the request in memory.
      const [method, result] = await this.perform();
      if (OPERATIONS[method.operation].streams) await this.relay(method, result as EventStream);
      else await this.sendResult(resultWriter(this.id)(method.response.write(result, endpoint)));
    } catch (error) {
      // Even with nobody left to tell, a failure has to reach the log and the audit trail.
      const refusal = writeError(this.id, endpoint.disclose(error, this));
      if (!this.signal.aborted) await this.sendError(refusal);
    } finally {
      this.release();
    }
  }

  /** Stops the work, and sends nothing more. A task goes on without its stream. */
  abort(): void {
    this.controller.abort();
    this.release();
  }

  /** Called once the caller is known. */
  protected abstract receive(): MaybePromise<Buffer>;
  protected abstract sendResult(json: string, sequence?: number): MaybePromise<void>;
  protected abstract sendError(json: string): MaybePromise<void>;
  protected abstract openStream(): void;
  protected abstract endStream(): MaybePromise<void>;
  /** May be called more than once. */
  protected abstract release(): void;

  protected readParameters(): ServiceParameters {
    return readParameters(this.arrival.properties);
  }

  protected interpret(request: ParsedRequest<JsonCodec>): MaybePromise<ParsedRequest<JsonCodec>> {
    return request;
  }

  /** A caller that has left is nothing to report. A broker that refuses replies is the operator's to mend. */
  protected giveUp(failure: A2AError): void {
    if (failure.unsent && failure.rule !== UNHEARD)
      this.arrival.site.logger.warn({ err: failure }, "The broker would not take a reply");
    this.abort();
  }

  /** They go with the first reply, as headers would. */
  protected takeReplyParameters(): UserProperties {
    if (this.hasReplied) return {};
    this.hasReplied = true;
    return replyHeaders({}, this.replyParameters, VERSION) as UserProperties;
  }

  private async perform(): Promise<[Method<JsonCodec>, unknown]> {
    const { site, properties, isLinkPrivate, refusal } = this.arrival;
    const { endpoint } = site;
    if (refusal) throw refusal;
    this.parameters = this.readParameters();
    checkPrivacy(this.parameters, isLinkPrivate);
    const identity = await endpoint.identify(this);
    const body = await this.receive();
    this.bytes = body.length;
    const request = readRequest(body, endpoint);
    this.id = request.id;
    if (request.refusal) throw request.refusal;
    if (request.method.version !== VERSION) throw versionNotCarried();
    checkWhole(
      request.envelope[PARAMETER_BYTES] ?? this.parameterBytesByDefault,
      sizeOfParameters(properties),
    );
    const { method, decode } = await this.interpret(request);
    if (this.signal.aborted) throw callerLeft();
    return [
      method,
      await endpoint.handle(method.operation, decode as () => RequestOf<Operation>, this, identity),
    ];
  }

  private async relay(method: Method<JsonCodec>, events: EventStream): Promise<void> {
    const writeResult = resultWriter(this.id);
    // A call that ended while it was being handled still has a stream to release.
    if (this.signal.aborted) return void (await events[Symbol.asyncIterator]().return?.());
    this.openStream();
    for await (const batch of events) {
      for (const item of batch) {
        const turn = this.sendResult(
          writeResult(eventJson(method, item, this.arrival.site.endpoint)),
          item.sequence,
        );
        if (turn) await turn;
        if (this.signal.aborted) return;
      }
    }
    await this.endStream();
  }
}

function versionNotCarried(): A2AError {
  return new A2AError("VERSION_NOT_SUPPORTED", `This binding carries only A2A ${VERSION}.`, {
    rule: "version.unsupported",
    metadata: { supportedVersions: VERSION },
  });
}
