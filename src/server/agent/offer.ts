import type { Pipeline } from "../../parts/inspection.ts";
import type { AgentCard } from "../../protocol/model.ts";
import type { Service } from "../../protocol/operations.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import type { AdmittedCall } from "../../tasks/executor.ts";
import type { Publication } from "../card/publication.ts";

/** All that follows from one version of an agent's card. */
export interface Offer {
  /** Without interfaces, which depend on where it is asked for. */
  readonly card: AgentCard;
  readonly versions: readonly ProtocolVersion[];
  /** Whether the backend, and not the host, decides who may call. */
  readonly isDelegated: boolean;
  readonly pipeline: Pipeline;
  readonly service: Service<AdmittedCall>;
  readonly publication: Publication;
}
