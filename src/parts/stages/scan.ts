// Stage 5. With a scanner configured, a file passes only on the scanner's word that it is clean.
import type { Candidate } from "../candidate.ts";
import type { Content } from "../inspection.ts";

export async function scan(candidate: Candidate, signal: AbortSignal): Promise<void> {
  const { scanner, logger } = candidate.batch.setup;
  if (scanner === undefined) return;
  const content = candidate.content as Content;
  const { maxSize = Infinity } = scanner;
  // Past its own limits clamd skips an archive's member and still answers that all is well.
  if (Math.max(content.size, candidate.findings.archive?.expandedSize ?? 0) > maxSize) {
    return candidate.breach(
      "part.scan_limit",
      `is or expands to more than the ${maxSize} bytes that can be scanned`,
    );
  }
  let finding: string | undefined;
  try {
    finding = await scanner.scan(content, signal);
  } catch (cause) {
    signal.throwIfAborted();
    return candidate.breach("part.scan_unavailable", "could not be scanned", {
      cause,
      hint: "Try again later.",
    });
  }
  candidate.findings.scanner = scanner.name;
  if (!finding) return;
  logger.warn({ path: candidate.path, sha256: content.sha256, finding }, "The scanner flagged a file");
  candidate.breach("part.malware", "was refused by the malware scanner");
}
