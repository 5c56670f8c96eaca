import { generateApiKey, hashApiKey } from "../../server/access/api-keys.ts";
import { type OutputFlags, printField, printLine, printResult } from "../terminal/output.ts";

export async function key(name: string, flags: OutputFlags & { scope?: string[] }): Promise<void> {
  const apiKey = generateApiKey();
  const entry = { name, sha256: hashApiKey(apiKey), scopes: flags.scope };
  printResult(flags, { key: apiKey, ...entry }, () => {
    printField("Key", ["bold", apiKey]);
    printLine();
    printLine(["dim", "Give the key to its caller now: it is kept nowhere. Add its hash to parley.yaml:"]);
    printLine();
    printLine("auth:");
    printLine("  apiKeys:");
    printLine(`    - name: ${JSON.stringify(name)}`);
    printLine(`      sha256: "${entry.sha256}"`);
    if (entry.scopes) printLine(`      scopes: ${JSON.stringify(entry.scopes)}`);
  });
}
