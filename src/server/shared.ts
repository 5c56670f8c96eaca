import type { BindingServer } from "../bindings/binding.ts";
import type { Logger } from "../protocol/logger.ts";
import type { Authentication } from "./access/authentication.ts";
import type { Load } from "./access/load.ts";
import type { HostSettings } from "./settings/host.ts";
import type { Metrics } from "./telemetry/metrics.ts";
import type { Tracing } from "./telemetry/tracing.ts";

/** The part of a host's configuration that an update replaces, all at once. */
export interface Configuration {
  readonly settings: HostSettings;
  readonly authentication: Authentication;
  /** Of the web pages that may call. */
  readonly origins: ReadonlySet<string>;
  readonly bindings: readonly BindingServer[];
}

/** What the agents of one host have in common. */
export interface Shared {
  /** Where the host is reached when no request says so. It has no trailing slash. */
  readonly url: string;
  readonly port: number | undefined;
  readonly logger: Logger;
  readonly load: Load;
  readonly metrics: Metrics | undefined;
  readonly tracing: Tracing | undefined;
  readonly configuration: Configuration;
}
