import type { Baseline } from "../../negotiation/downgrade.ts";

/** An agent's own card often calls it by these names, wherever it really runs. */
const OWN_MACHINE = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "[::]"];

/** Finds the upstream's address in text that is about to be shown to a caller. */
export class Concealment {
  private readonly pattern: RegExp;

  constructor(typed: string, accepted: Baseline | undefined) {
    const addresses = [
      typed,
      accepted?.url,
      ...(accepted?.card.supportedInterfaces.map(({ url }) => url) ?? []),
    ];
    const own = addresses.flatMap((address) => hostnameIn(address) || []);
    // A name without a dot, such as "agent", is also a word. It is an address only with a scheme or a port.
    const dotted = own.filter((name) => name.includes("."));
    const any = alternatives([...own, ...OWN_MACHINE]);
    const forms = [
      `[a-z+]{2,10}://(?:${any})`,
      `(?:${any})(?=:\\d)`,
      ...(dotted.length > 0 ? [alternatives(dotted)] : []),
    ];
    this.pattern = new RegExp(
      `(?<![\\w.-])(?:${forms.join("|")})(?![\\w-]|\\.\\w)(?:[:/][^\\s"'<>)]*)?`,
      "gi",
    );
  }

  isRevealedBy(text: string): boolean {
    return text.search(this.pattern) !== -1;
  }

  /** A copy of a JSON value with the address taken out of every string. */
  hide<T>(value: T): T {
    return JSON.parse(JSON.stringify(value), (_, member: unknown) =>
      typeof member === "string" ? member.replace(this.pattern, "[upstream]") : member,
    );
  }
}

function hostnameIn(address: string | undefined): string | undefined {
  return address && URL.parse(address.includes("://") ? address : `http://${address}`)?.hostname;
}

function alternatives(names: readonly string[]): string {
  return names.map((name) => name.replace(/[^\w-]/g, "\\$&")).join("|");
}
