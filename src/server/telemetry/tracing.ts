import {
  type Attributes,
  type Context,
  context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { OPERATIONS, type Operation, type ServiceParameters } from "../../protocol/operations.ts";
import type { TracingSettings } from "../settings/host.ts";
import type { Failure } from "./failure.ts";

const W3C = new W3CTraceContextPropagator();

/** A span that has begun. It records reasons and rules, and never an error's text. */
export class OpenSpan {
  private readonly span: Span;
  private readonly inside: Context;

  constructor(span: Span, parent: Context) {
    this.span = span;
    this.inside = trace.setSpan(parent, span);
  }

  /** Makes this span the parent of whoever is given these parameters. */
  inject(parameters: ServiceParameters): ServiceParameters {
    W3C.inject(this.inside, parameters, defaultTextMapSetter);
    return parameters;
  }

  /** Makes this span the parent of those that `work` starts. */
  run<T>(work: () => T): T {
    return context.with(this.inside, work);
  }

  end(failure?: Failure): void {
    if (failure) {
      this.span.setAttributes({ "error.type": failure.reason, "parley.rule": failure.rule });
      this.span.setStatus({ code: SpanStatusCode.ERROR });
    }
    this.span.end();
  }
}

export class Tracing {
  private readonly tracer: Tracer;
  /** Sends the spans that are still waiting. */
  readonly close: () => Promise<void>;

  private constructor(tracer: Tracer, close: () => Promise<void>) {
    this.tracer = tracer;
    this.close = close;
  }

  static async start(settings: TracingSettings): Promise<Tracing> {
    if (!settings.endpoint) return new Tracing(trace.getTracer("parley"), async () => {});
    const provider = (await import("./otlp.ts")).otlpProvider(settings);
    return new Tracing(provider.getTracer("parley"), () => provider.shutdown());
  }

  startCall(operation: Operation, parameters: ServiceParameters, attributes: Attributes): OpenSpan {
    const { method } = OPERATIONS[operation];
    return this.start(method, SpanKind.SERVER, parameters, {
      "rpc.system": "a2a",
      "rpc.method": method,
      ...attributes,
    });
  }

  /** A child of the span that the parameters name, or else of the one that is running. */
  startStep(name: string, parameters: ServiceParameters, attributes: Attributes): OpenSpan {
    return this.start(name, SpanKind.INTERNAL, parameters, attributes);
  }

  private start(
    name: string,
    kind: SpanKind,
    parameters: ServiceParameters,
    attributes: Attributes,
  ): OpenSpan {
    const parent = W3C.extract(context.active(), parameters, defaultTextMapGetter);
    return new OpenSpan(this.tracer.startSpan(name, { kind, attributes }, parent), parent);
  }
}
