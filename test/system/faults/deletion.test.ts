// Retention and `parley delete`, on a gateway process: tasks, files and audit records all go.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sha256Of } from "../../../src/parts/content/bytes.ts";
import { clientOf } from "../../client/helpers.ts";
import { startAgent } from "../../support/agent.ts";
import { folderWith, runParley, startParley } from "../../support/cli.ts";
import { JPEG, PDF } from "../../support/files.ts";
import { startPostgres } from "../../support/postgres.ts";

const STORES = {
  sqlite: async () => "tasks.db",
  async postgres() {
    const postgres = await startPostgres();
    onTestFinished(postgres.close);
    return postgres.createDatabase();
  },
};

const paper = { raw: PDF, mediaType: "application/pdf" };
const photo = { raw: JPEG, mediaType: "image/jpeg" };

test.each(["sqlite", "postgres"] as const)(
  "deletion and retention leave nothing behind on %s",
  async (kind) => {
    const agents = { echo: { url: (await startAgent()).url, path: "/" } };
    const config = { store: await STORES[kind](), blobs: "files", agents };
    const cwd = folderWith({
      "parley.yaml": JSON.stringify(config),
      "brief.yaml": JSON.stringify({ ...config, retention: "1s" }),
    });
    const files = () =>
      readdirSync(join(cwd, "files"), { recursive: true, encoding: "utf8" })
        .map((path) => basename(path))
        .filter((name) => /^[\da-f]{64}$/.test(name));
    const audited = async () =>
      JSON.parse((await runParley(["audit", "-o", "json"], { cwd })).stdout).records.map(
        ({ taskId }) => taskId,
      );

    const keeping = await startParley(["gateway"], { cwd });
    const before = await clientOf(keeping);
    const deleted = (await before.send([paper, photo])).task?.id as string;
    const kept = (await before.send(photo)).task?.id as string;
    expect(files()).toHaveLength(2);

    await runParley(["delete", "--task-id", deleted, "--yes"], { cwd });
    await expect(before.getTask({ id: deleted })).rejects.toMatchObject({ reason: "TASK_NOT_FOUND" });
    expect((await before.getTask({ id: kept })).id).toBe(kept);
    expect(files()).toEqual([sha256Of(JPEG)]);
    expect(await audited()).toEqual([kept]);
    await keeping.stop();

    const forgetting = await startParley(["gateway", "--config", "brief.yaml"], { cwd });
    const after = await clientOf(forgetting);
    await expect.poll(() => after.getTask({ id: kept }).catch(({ reason }) => reason)).toBe("TASK_NOT_FOUND");
    await expect.poll(files).toEqual([]);
    await expect.poll(audited).toEqual([]);
    await forgetting.stop();
  },
);
