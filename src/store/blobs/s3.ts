import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { Egress } from "../../egress/egress.ts";
import type { GetResponse } from "../../egress/get.ts";
import { type BlobContent, type BlobKey, type BlobStore, scopeOf } from "../../parts/blobs.ts";
import { sha256Of } from "../../parts/content/bytes.ts";
import type { Owner } from "../../protocol/caller.ts";
import { once } from "./once.ts";
import type { S3Settings } from "./settings.ts";

interface S3Request {
  readonly method: "GET" | "HEAD" | "PUT" | "DELETE";
  /** Without one, the request is about the bucket. */
  readonly key?: string;
  readonly query?: Record<string, string>;
  readonly headers?: Record<string, string>;
  /** Called for each attempt. */
  readonly body?: () => Uint8Array | Readable;
  /** Of the body. The store refuses a body that differs from it. */
  readonly sha256?: string;
  /** Failing statuses that the caller deals with. */
  readonly expected?: readonly number[];
}

type S3Response = Omit<GetResponse, "url">;

const SILENCE_MS = 60_000;
/** S3 answers 500 and 503 in the ordinary course of things, and expects to be asked again. */
const RETRY_DELAYS_MS = [100, 500, 2000];
/** Someone else has written, or is writing, the object that we would only have created. */
const ALREADY_THERE = [409, 412];

function element(xml: string, name: string): string | undefined {
  return new RegExp(`<${name}>([^<]*)</${name}>`).exec(xml)?.[1];
}

/** Objects named `<prefix>/<agent>/<owner>/<hash>`. The address is the operator's, and is trusted as typed. */
export class S3Blobs implements BlobStore {
  readonly isDurable = true;
  private readonly settings: S3Settings;
  private readonly bucket: string;
  private readonly prefix: string;
  private readonly egress: Egress;

  constructor(settings: S3Settings, name: string) {
    this.settings = settings;
    const { origin, hostname, pathname } = new URL(settings.url);
    this.egress = new Egress({ allow: { origins: [origin] } });
    const steps = pathname.split("/").filter(Boolean);
    const pathStyle = settings.pathStyle ?? (steps.length > 0 && !/\.s3[.-]/.test(hostname));
    this.bucket = pathStyle ? `${origin}/${steps.shift()}` : origin;
    this.prefix = `${[...steps.map(decodeURIComponent), name].join("/")}/`;
  }

  readonly linkSecret = once(async () => {
    const key = "link.key";
    let response = await this.send({ method: "GET", key, expected: [404] });
    if (response.statusCode === 404) {
      await response.body.dump();
      const secret = randomBytes(32);
      const headers = { "if-none-match": "*" };
      await this.run({
        method: "PUT",
        key,
        headers,
        body: () => secret,
        sha256: sha256Of(secret),
        expected: ALREADY_THERE,
      });
      response = await this.send({ method: "GET", key });
    }
    return response.body.bytes();
  });

  async put({ scope, sha256 }: BlobKey, content: BlobContent): Promise<void> {
    const body = (): Readable => Readable.from(content.stream(), { objectMode: false });
    const headers = { "content-length": String(content.size), "content-type": "application/octet-stream" };
    await this.run({ method: "PUT", key: `${scope}/${sha256}`, headers, body, sha256 });
  }

  async get({ scope, sha256 }: BlobKey): Promise<BlobContent | undefined> {
    const key = `${scope}/${sha256}`;
    const { statusCode, headers } = await this.run({ method: "HEAD", key, expected: [404] });
    if (statusCode === 404) return undefined;
    return { size: Number(headers["content-length"]), stream: () => this.read(key) };
  }

  sweep(before: number): Promise<number> {
    return this.deleteIn("", before);
  }

  async delete({ scope, sha256 }: BlobKey): Promise<void> {
    await this.run({ method: "DELETE", key: `${scope}/${sha256}`, expected: [404] });
  }

  deleteOwner(owner: Owner): Promise<number> {
    return this.deleteIn(`${scopeOf(owner)}/`, Infinity);
  }

  async close(): Promise<void> {
    await this.egress.close();
  }

  private async *read(key: string): AsyncGenerator<Uint8Array> {
    yield* (await this.send({ method: "GET", key })).body;
  }

  private async deleteIn(folder: string, before: number): Promise<number> {
    let deleted = 0;
    const query: Record<string, string> = { "list-type": "2", prefix: this.prefix + folder };
    for (let isTruncated = true; isTruncated; ) {
      const listing = await (await this.send({ method: "GET", query })).body.text();
      isTruncated = false;
      for (const object of listing.split("<Contents>").slice(1)) {
        // The keys that matter are hex, so nothing in them is escaped.
        const key = /\/([0-9a-f]{32}\/[0-9a-f]{64})$/.exec(element(object, "Key") ?? "")?.[1];
        if (key === undefined) continue;
        query["start-after"] = this.prefix + key;
        isTruncated = element(listing, "IsTruncated") === "true";
        if (!(Date.parse(element(object, "LastModified") ?? "") < before)) continue;
        await this.run({ method: "DELETE", key, expected: [404] });
        deleted++;
      }
    }
    return deleted;
  }

  /** For a request whose reply says nothing but its status and headers. */
  private async run(request: S3Request): Promise<S3Response> {
    const response = await this.send(request);
    await response.body.dump();
    return response;
  }

  private async send(request: S3Request, attempts = 0): Promise<S3Response> {
    const response = await this.attempt(request);
    const { statusCode } = response;
    if (statusCode < 300 || request.expected?.includes(statusCode)) return response;
    const code = element(await response.body.text(), "Code") ?? "";
    const delay = statusCode >= 500 ? RETRY_DELAYS_MS[attempts] : undefined;
    if (delay === undefined)
      throw new Error(`The S3 store answered a ${request.method} with ${statusCode} ${code}`.trim());
    await sleep(delay);
    return this.send(request, attempts + 1);
  }

  private async attempt({ method, key, query, headers, body, sha256 }: S3Request): Promise<S3Response> {
    const { AwsV4Signer } = await import("aws4fetch");
    const { region, accessKeyId, secretAccessKey, sessionToken } = this.settings;
    const path = key === undefined ? "" : (this.prefix + key).split("/").map(encodeURIComponent).join("/");
    const search = new URLSearchParams(query).toString().replaceAll("+", "%20");
    const signed = await new AwsV4Signer({
      method,
      url: `${this.bucket}/${path}${search && `?${search}`}`,
      headers: { ...headers, "x-amz-content-sha256": sha256 ?? sha256Of("") },
      service: "s3",
      region,
      accessKeyId,
      secretAccessKey,
      sessionToken,
    }).sign();
    return this.egress.dispatcher.request({
      method,
      origin: signed.url.origin,
      path: signed.url.pathname + signed.url.search,
      headers: Object.fromEntries(signed.headers),
      body: body?.(),
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
    });
  }
}
