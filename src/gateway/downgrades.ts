import type { Baseline, BaselineStore, Downgrade, Loss } from "../negotiation/downgrade.ts";
import type { Store } from "../store/store.ts";

const BASELINE = "card.baseline";
const BLOCKED = "card.blocked";
const APPROVED = "card.approved";

/**
 * An agent's last accepted card, and the downgrade from it that waits for a person. They are kept in its
 * store, where restarts, replicas and `parley approve` all find them.
 */
export class Downgrades implements BaselineStore {
  private readonly store: Pick<Store, "readValue" | "writeValue">;

  constructor(store: Pick<Store, "readValue" | "writeValue">) {
    this.store = store;
  }

  load(): Promise<Baseline | undefined> {
    return this.read(BASELINE);
  }

  /** An accepted card ends the matter, so that an approval never covers a later downgrade. */
  async save(baseline: Baseline): Promise<void> {
    await this.store.writeValue(BASELINE, JSON.stringify(baseline));
    await Promise.all([BLOCKED, APPROVED].map((name) => this.store.writeValue(name, undefined)));
  }

  /** Whether exactly these losses have been approved. If not, they are put up for approval. */
  async isApproved({ losses }: Downgrade): Promise<boolean> {
    const asked = JSON.stringify(losses);
    if (asked === (await this.store.readValue(APPROVED))) return true;
    if (asked !== (await this.store.readValue(BLOCKED))) await this.store.writeValue(BLOCKED, asked);
    return false;
  }

  /** What the agent's card has lost, if that is holding up its new tasks. */
  blocked(): Promise<readonly Loss[] | undefined> {
    return this.read(BLOCKED);
  }

  /** Takes the losses that the person saw, since the card may have lost more by now. */
  async approve(losses: readonly Loss[]): Promise<void> {
    await this.store.writeValue(APPROVED, JSON.stringify(losses));
    await this.store.writeValue(BLOCKED, undefined);
  }

  private async read<T>(name: string): Promise<T | undefined> {
    const json = await this.store.readValue(name);
    return json === undefined ? undefined : JSON.parse(json);
  }
}
