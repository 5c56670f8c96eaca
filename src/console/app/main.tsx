import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/components.css";
import "./styles/parts.css";
import "./pages/agents/agents.css";
import "./pages/playground/playground.css";
import "./pages/tasks/tasks.css";
import "./pages/traffic/traffic.css";
import "./pages/check/check.css";
import { render } from "preact";
import { Gate } from "./gate.tsx";
import { takeTokenFromAddress } from "./token.ts";

function start(): void {
  const root = document.body.appendChild(document.createElement("div"));
  takeTokenFromAddress();
  // Pasting the address of a restarted console over this one's changes only the fragment.
  addEventListener("hashchange", () => takeTokenFromAddress() && location.reload());
  // A file that misses its target would otherwise replace the page.
  for (const name of ["dragover", "drop"] as const) {
    addEventListener(name, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  }
  render(<Gate />, root);
}

start();
