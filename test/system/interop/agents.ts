import { startLegacySdkAgent } from "../../peers/js/legacy-agent.ts";
import type { Binding } from "../../support/peer-basics.ts";
import { installed, python, startServer } from "../../support/programs.ts";
import { startSdkAgent } from "../../support/sdk-agent.ts";

// Each agent offers one binding, so that a caller has no other to fall back to.
export const AGENTS = {
  JavaScript: (binding: Binding) => startSdkAgent({ bindings: [binding] }),
  Python: (binding: Binding) => startServer([python("sdk"), "test/peers/python/agent.py", binding]),
  Go: (binding: Binding) => startServer([installed("go/peer"), "agent", binding]),
};

export const LEGACY_AGENTS = {
  "JavaScript 0.3": startLegacySdkAgent,
  "Python 0.3": (binding: Binding) =>
    startServer([python("sdk-0.3"), "test/peers/python/legacy_agent.py", binding]),
};

export function startAdkAgent() {
  return startServer([python("adk"), "test/peers/python/adk_agent.py"]);
}
