import { describe } from "vitest";
import { describeSharing } from "./contract/sharing.ts";
import { describeStore } from "./contract/suite.ts";
import { openForTest, type Place, temporaryFile } from "./fixtures.ts";

describe("memory", () => describeStore(() => (options) => openForTest("memory", options)));

describe("SQLite", () => {
  const place: Place = () => {
    const file = temporaryFile();
    return (options) => openForTest(file, options);
  };
  describeStore(place);
  describeSharing(place);
});
