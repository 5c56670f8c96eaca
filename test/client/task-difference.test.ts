import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Part, Task, TaskState } from "../../src/protocol/model.ts";
import { TaskAssembly } from "../../src/protocol/task-assembly.ts";
import { eventsBetween, lagsBehind } from "../../src/protocol/task-difference.ts";

function taskWith(parts: (string | Part)[], state: TaskState = "TASK_STATE_WORKING"): Task {
  const artifact = {
    artifactId: "a",
    parts: parts.map((part) => (typeof part === "string" ? { text: part } : part)),
  };
  return { id: "t", contextId: "c", status: { state }, artifacts: parts.length > 0 ? [artifact] : [] };
}

function updates(known: Task, latest: Task) {
  return eventsBetween(known, latest).flatMap(({ artifactUpdate: update }) =>
    update
      ? [[update.append ? "append" : "replace", ...update.artifact.parts.map((part) => part.text ?? part)]]
      : [],
  );
}

describe("eventsBetween", () => {
  it.each([
    ["new chunks", ["a"], ["a", "b", "c"], [["append", "b", "c"]]],
    ["chunks that the store joined", ["a", "b"], ["abcd"], [["append", "cd"]]],
    ["joined chunks with nothing new", ["a", "", "b"], ["ab"], []],
    ["a store that is behind", ["a", "b", "c"], ["a"], []],
    ["a store that joins and is behind", ["a", "bc"], ["ab"], []],
    ["a rewritten artifact", ["a", "b"], ["ax"], [["replace", "ax"]]],
    ["text, then data", ["a", "b", { data: 1 }], ["ab", { data: 1 }, "c"], [["append", "c"]]],
    ["changed data", [{ data: 1 }], [{ data: 2 }], [["replace", { data: 2 }]]],
    ["a changed media type", ["a"], [{ text: "a", mediaType: "text/csv" }], [["replace", "a"]]],
  ])("handles %s", (_, known, latest, expected) => {
    expect(updates(taskWith(known), taskWith(latest))).toEqual(expected);
  });

  it("believes a settled task whose artifact got shorter", () => {
    expect(updates(taskWith(["a", "b"]), taskWith(["a"], "TASK_STATE_COMPLETED"))).toEqual([
      ["replace", "a"],
    ]);
  });

  it("never sends an update without Parts when only an artifact's name changed", () => {
    const renamed = {
      ...taskWith([]),
      artifacts: [{ artifactId: "a", name: "new", parts: [{ text: "a" }] }],
    };
    expect(updates(taskWith(["a"]), renamed)).toEqual([["replace", "a"]]);
  });

  it("does not take a working task back to submitted", () => {
    expect(eventsBetween(taskWith([]), taskWith([], "TASK_STATE_SUBMITTED"))).toEqual([]);
  });

  it("only ever appends, and loses nothing, however snapshots join and lag", () => {
    const view = fc.record({ length: fc.nat(12), joined: fc.boolean() });
    fc.assert(
      fc.property(
        fc.array(fc.string(), { maxLength: 12 }),
        fc.array(view),
        fc.boolean(),
        (chunks, views, joined) => {
          const assembly = new TaskAssembly(taskWith([]));
          for (const { length, joined: isJoined } of [...views, { length: chunks.length, joined }]) {
            const seen = chunks.slice(0, length);
            const known = assembly.snapshot();
            for (const event of eventsBetween(known, taskWith(isJoined ? [seen.join("")] : seen))) {
              expect(event.artifactUpdate?.append ?? false).toBe(known.artifacts !== undefined);
              assembly.apply(event);
            }
          }
          const parts = assembly.snapshot().artifacts?.[0]?.parts ?? [];
          expect(parts.map((part) => part.text).join("")).toBe(chunks.join(""));
        },
      ),
    );
  });
});

it("lagsBehind tells a stale snapshot from one that is level or ahead", () => {
  const known = taskWith(["a", "b"]);
  expect([[], ["a"], ["ab"], ["a", "b", "c"]].map((parts) => lagsBehind(known, taskWith(parts)))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
