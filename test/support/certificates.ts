import { generate } from "selfsigned";

export interface Credentials {
  cert: string;
  key: string;
}

export interface Authority {
  /** The authority's own certificate, for `ca`. */
  ca: string;
  /** Good for localhost, 127.0.0.1 and any further names. */
  server(...names: string[]): Promise<Credentials>;
  client(commonName: string, uri?: string): Promise<Credentials>;
}

const DNS = 2;
const URI = 6;
const IP = 7;

async function issue(commonName: string, options: Parameters<typeof generate>[1]): Promise<Credentials> {
  const issued = await generate([{ name: "commonName", value: commonName }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - 60_000),
    ...options,
  });
  return { cert: issued.cert, key: issued.private };
}

/** A new certificate authority that nothing else trusts. */
export async function createAuthority(name = "Test authority"): Promise<Authority> {
  const ca = await issue(name, {
    extensions: [
      { name: "basicConstraints", cA: true, critical: true },
      { name: "keyUsage", keyCertSign: true, critical: true },
    ],
  });
  return {
    ca: ca.cert,
    server: (...names) =>
      issue("localhost", {
        ca,
        extensions: [
          { name: "extKeyUsage", serverAuth: true },
          {
            name: "subjectAltName",
            altNames: [
              { type: IP, ip: "127.0.0.1" },
              ...["localhost", ...names].map((value) => ({ type: DNS, value }) as const),
            ],
          },
        ],
      }),
    client: (commonName, uri) =>
      issue(commonName, {
        ca,
        extensions: [
          { name: "extKeyUsage", clientAuth: true },
          ...(uri
            ? [{ name: "subjectAltName" as const, altNames: [{ type: URI, value: uri } as const] }]
            : []),
        ],
      }),
  };
}
