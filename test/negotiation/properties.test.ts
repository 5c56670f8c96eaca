import fc from "fast-check";
import { expect, it } from "vitest";
import { type Route, SCHEME_KINDS } from "../../src/negotiation/contract.ts";
import { strengthOf } from "../../src/negotiation/schemes.ts";
import { at, BINDINGS, requiring, weigh } from "./cards.ts";

const RUNS = { numRuns: 600 };
const sometimes = <T>(arbitrary: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary, weight: 1 }, { arbitrary: fc.constant(undefined), weight: 3 });

const ORIGINS = [
  "https://agent.example",
  "http://agent.example",
  "https://other.example",
  "http://other.example",
  "https://10.0.0.1",
];
const entry = fc
  .tuple(
    fc.constantFrom(...ORIGINS, "http://localhost:81", "http://0.0.0.0:82"),
    fc.constantFrom(...BINDINGS, "stdio"),
    fc.constantFrom("1.0", "1.0.1", "0.3", "0.2.6", "2.0"),
    sometimes(fc.constantFrom("a", "b")),
  )
  .map((parts) => at(...parts));
const entries = fc.array(entry, { minLength: 1, maxLength: 8 });
const requirements = fc.subarray(["", "key", "query", "basic", "bearer", "mtls", "key+bearer"]);
const setting = fc.record({
  typed: fc.constantFrom("https://agent.example", "http://agent.example"),
  abilities: fc.record({
    credentials: fc.record({
      apiKey: fc.constant(true as const),
      bearer: fc.boolean(),
      basic: fc.boolean(),
      tls: fc.boolean(),
    }),
  }),
  policy: fc.record({
    minVersion: sometimes(fc.constant("1.0" as const)),
    requireTls: sometimes(fc.constant(true)),
    bindings: fc.record({
      allow: sometimes(fc.subarray(BINDINGS, { minLength: 1 })),
      forbid: sometimes(fc.subarray(BINDINGS, { maxLength: 1 })),
    }),
    origins: sometimes(fc.subarray(ORIGINS, { minLength: 1 })),
    tenant: sometimes(sometimes(fc.constant("a"))),
    authSchemes: sometimes(fc.subarray([...SCHEME_KINDS], { minLength: 3 })),
    fallbacks: fc.record({ binding: fc.boolean(), olderVersion: fc.boolean() }),
  }),
});

/** One number that orders routes by TLS, then version, then authentication. No contract is lowest. */
function strength(route: Route | undefined) {
  if (route === undefined) return -1;
  return (
    Number(route.url.startsWith("https:")) * 1000 +
    Number(route.dialect) * 100 +
    strengthOf(route.security.schemes)
  );
}

const shuffled = <T>(items: T[]) => fc.shuffledSubarray(items, { minLength: items.length });

it("no permutation of a card weakens the contract", () => {
  const cards = fc
    .tuple(entries, requirements)
    .chain((card) => fc.tuple(fc.constant(card), fc.tuple(shuffled(card[0]), shuffled(card[1]))));
  fc.assert(
    fc.property(cards, setting, (pair, terms) => {
      const [one, other] = pair.map(
        ([supportedInterfaces, ways]) =>
          weigh({ supportedInterfaces, ...requiring(...ways) }, terms).contract,
      );
      expect(strength(other)).toBe(strength(one));
    }),
    RUNS,
  );
});

it("no added interface weakens the contract, wherever it is put", () => {
  fc.assert(
    fc.property(entries, entry, fc.nat(8), requirements, setting, (list, added, where, ways, terms) => {
      const [before, after] = [list, list.toSpliced(where, 0, added)].map(
        (supportedInterfaces) => weigh({ supportedInterfaces, ...requiring(...ways) }, terms).contract,
      );
      expect(strength(after)).toBeGreaterThanOrEqual(strength(before));
    }),
    RUNS,
  );
});

it("no contract breaks its policy, by its first route or by a fallback", () => {
  let contracts = 0;
  fc.assert(
    fc.property(entries, requirements, setting, (supportedInterfaces, ways, terms) => {
      const { contract } = weigh({ supportedInterfaces, ...requiring(...ways) }, terms);
      if (!contract) return;
      contracts++;
      const { policy, typed } = terms;
      for (const route of [contract, ...contract.alternatives]) {
        const { protocol, hostname, origin } = new URL(route.url);
        const { protocolBinding, tenant } = route.interface;
        const isVouchedFor =
          policy.origins?.includes(origin) || (hostname === "agent.example" && typed.startsWith("http:"));
        if (protocol === "http:")
          expect([isVouchedFor, policy.requireTls, contract.encrypted]).toEqual([true, undefined, false]);
        if (hostname === "10.0.0.1") expect(policy.origins).toContain(origin);
        if (policy.origins)
          expect(policy.origins.map((allowed) => new URL(allowed).host)).toContain(new URL(origin).host);
        if (policy.tenant) expect(tenant).toBe(policy.tenant);
        if (route.security.sendsCredentials) expect(hostname).toBe("agent.example");
        if (!policy.fallbacks.olderVersion) expect(route.dialect >= contract.dialect).toBe(true);
        expect(route.dialect >= (policy.minVersion ?? "0.3")).toBe(true);
        expect(policy.bindings.allow ?? BINDINGS).toContain(protocolBinding);
        expect(policy.bindings.forbid ?? []).not.toContain(protocolBinding);
        expect(strengthOf(route.security.schemes)).toBeGreaterThanOrEqual(
          strengthOf(contract.security.schemes),
        );
        const kinds = route.security.schemes.map(({ kind }) => kind);
        expect(policy.authSchemes ?? SCHEME_KINDS).toEqual(
          expect.arrayContaining(kinds.length > 0 ? kinds : ["none"]),
        );
      }
      expect(JSON.parse(JSON.stringify(contract))).toStrictEqual(contract);
      expect(
        [contract, contract.interface, contract.alternatives, contract.security.schemes].every(
          Object.isFrozen,
        ),
      ).toBe(true);
    }),
    RUNS,
  );
  expect(contracts).toBeGreaterThan(100);
});
