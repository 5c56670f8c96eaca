import { printable } from "../refusal.ts";

/** Something wrong with a card. Its texts are safe to print. */
export interface Finding {
  /** An error keeps some clients from using the card; a warning does not. */
  readonly severity: "error" | "warning";
  readonly rule: `card.${string}`;
  readonly field: string;
  /** Continues the sentence that `field` begins. */
  readonly message: string;
}

const MOST_FINDINGS = 200;

export class Findings {
  readonly list: Finding[] = [];

  error(rule: string, field: string, message: string): void {
    this.add({ severity: "error", rule: `card.${rule}`, field, message });
  }

  warn(rule: string, field: string, message: string): void {
    this.add({ severity: "warning", rule: `card.${rule}`, field, message });
  }

  private add(finding: Finding): void {
    if (this.list.length < MOST_FINDINGS) this.list.push({ ...finding, field: printable(finding.field) });
  }
}
