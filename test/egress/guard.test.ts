import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { AddressGuard, type Allowance } from "../../src/egress/guard.ts";

/** The rule that the URL breaks, if any. The guard touches no network. */
function broken(url: string, allowance?: Allowance, protocols?: string[]) {
  try {
    new AddressGuard(allowance).checkUrl(url, protocols);
    return undefined;
  } catch (error) {
    expect(error).toMatchObject({ reason: "INVALID_PARAMS", unsent: true });
    return (error as { rule: string }).rule;
  }
}

const NOT_PUBLIC = {
  loopback:
    "127.0.0.1 127.1 127.0.0.1. 2130706433 0x7f000001 0x7f.1 017700000001 0177.0.0.1 %31%32%37.0.0.1 １２７。０。０。１",
  unspecified: "0 0.0.0.0 0.1.2.3 [::] [0:0:0:0:0:0:0:0]",
  private:
    "10.0.0.1 172.16.0.1 172.31.255.255 192.168.0.1 100.64.0.1 100.100.100.200 [fc00::1] [fd00:ec2::254]",
  "link-local and platform": "169.254.169.254 0xa9fea9fe 168.63.129.16 [fe80::1] [fec0::1]",
  reserved:
    "192.0.0.192 192.0.2.1 198.18.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 [ff02::1] [2001:db8::1] [4000::1] [100::1] [3fff::1]",
  "IPv4 inside IPv6":
    "[::1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::127.0.0.1] [::ffff:0:a00:1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001:0:4136:e378::1]",
  names:
    "localhost LOCALHOST. a.localhost ⓛocalhost printer.local metadata.google.internal nas.home.arpa intranet localhost.localdomain",
};

describe("by default", () => {
  it.each(Object.entries(NOT_PUBLIC))("refuses %s addresses in every spelling", (_, hosts) => {
    for (const host of hosts.split(" ")) expect(broken(`https://${host}/`), host).toBe("egress.address");
  });

  it("refuses any private IPv4 address, however it is written", () => {
    const prefix = fc.constantFrom([10, 7], [127, 0], [169, 254], [172, 20], [192, 168]);
    fc.assert(
      fc.property(prefix, fc.nat(255), fc.nat(255), (start, c, d) => {
        const bytes = [...start, c, d];
        const number = Buffer.from(bytes).readUInt32BE();
        const octal = bytes.map((byte) => `0${byte.toString(8)}`).join(".");
        for (const host of [
          bytes.join("."),
          number,
          `0x${number.toString(16)}`,
          octal,
          `[::ffff:${bytes.join(".")}]`,
        ]) {
          expect(broken(`https://${host}`)).toBe("egress.address");
        }
      }),
    );
  });

  it.each(["mqtts://LOCALHOST", "mqtts://127.1", "mqtts://2130706433", "mqtts://0x7f.1", "wss://[::1]"])(
    "refuses %s, whose scheme may leave the host as written",
    (url) => expect(broken(url, {}, ["mqtts:", "wss:"])).toBe("egress.address"),
  );

  it.each([
    "example.com",
    "8.8.8.8",
    "172.32.0.1",
    "[2606:4700::1111]",
    "[::ffff:8.8.8.8]",
    "notlocalhost.com",
  ])("lets %s pass", (host) => expect(broken(`https://${host}/`)).toBeUndefined());

  it.each(["http://example.com", "file:///etc/hosts", "data:,x", "wss://example.com", "//example.com", ""])(
    "refuses the scheme of %j",
    (url) => expect(broken(url)).toBe("egress.scheme"),
  );

  it("refuses a URL with no host, which a socket would take for localhost", () => {
    expect(broken("mqtts:///topic", {}, ["mqtts:"])).toBe("egress.scheme");
  });

  it("refuses a URL with credentials in it", () => {
    expect(broken("https://user:secret@example.com")).toBe("egress.credentials");
    expect(broken("https://example.com@10.0.0.1")).toBe("egress.credentials");
  });
});

describe("an allowance", () => {
  it("for an origin covers that scheme, host and port alone", () => {
    const allowance = { origins: ["http://10.0.0.5:8080"] };
    expect(broken("http://10.0.0.5:8080/any", allowance)).toBeUndefined();
    expect(broken("ws://10.0.0.5:8080", allowance, ["ws:"])).toBeUndefined();
    expect(broken("http://10.0.0.5:8081", allowance)).toBe("egress.scheme");
    expect(broken("https://10.0.0.5:8081", allowance)).toBe("egress.address");
  });

  it("for a wildcard host covers subdomains and no look-alike", () => {
    const allowance = { hosts: ["*.Corp.internal"] };
    expect(broken("https://a.corp.internal", allowance)).toBeUndefined();
    expect(broken("https://evilcorp.internal", allowance)).toBe("egress.address");
    expect(broken("http://a.corp.internal", allowance)).toBe("egress.scheme");
  });

  it.each([
    ["FD00:0::1", "https://[fd00::1]"],
    ["[fd00::1]", "https://[fd00::1]"],
    ["Files.Internal.", "https://files.internal"],
    ["bücher.internal", "https://bücher.internal"],
  ])("for the host %s holds however it was typed", (host, url) => {
    expect(broken(url, { hosts: [host] })).toBeUndefined();
  });

  it("for a range covers that range", () => {
    const allowance = { ranges: ["10.1.0.0/16", "fd00::1"] };
    for (const host of ["10.1.2.3", "[::ffff:10.1.2.3]", "[fd00::1]"])
      expect(broken(`https://${host}`, allowance)).toBeUndefined();
    for (const host of ["10.2.0.1", "[fd00::2]"])
      expect(broken(`https://${host}`, allowance)).toBe("egress.address");
  });

  it("for plain text opens no private address", () => {
    expect(broken("http://example.com", { schemes: ["HTTP"] })).toBeUndefined();
    expect(broken("http://127.0.0.1", { schemes: ["http"] })).toBe("egress.address");
  });

  it.each([
    { ranges: ["10.0.0.0/33"] },
    { origins: ["agent.internal"] },
    { origins: ["agent:8080"] },
    { hosts: ["https://a.internal"] },
  ])("that is malformed is a configuration error: %j", (allowance) => {
    expect(() => new AddressGuard(allowance)).toThrow(
      expect.objectContaining({ reason: "INVALID_CONFIGURATION" }),
    );
  });
});
