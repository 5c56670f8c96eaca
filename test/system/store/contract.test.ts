import { afterAll, beforeAll, describe } from "vitest";
import { describeSharing } from "../../store/contract/sharing.ts";
import { describeStore } from "../../store/contract/suite.ts";
import { openForTest, type Place } from "../../store/fixtures.ts";
import { type Postgres, startPostgres } from "../../support/postgres.ts";

describe("PostgreSQL", () => {
  let postgres: Postgres;
  let url: string;
  beforeAll(async () => {
    postgres = await startPostgres();
    url = await postgres.createDatabase();
  });
  afterAll(() => postgres.close());

  // Each test is another agent in the same database.
  const place: Place = () => {
    const agent = crypto.randomUUID();
    return (options) => openForTest(url, { agent, ...options });
  };
  describeStore(place);
  describeSharing(place);
});
