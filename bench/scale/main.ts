// Runs one line of docs/scale.md. Arguments after its name are the line's own.
import { describeMachine } from "../report.ts";

const LINES = ["streams", "readers", "chunks", "stalled", "stored-tasks", "soak", "overload", "limits"];

const name = process.argv[2] ?? "";
if (LINES.includes(name)) {
  console.log(describeMachine());
  await import(`./${name}.js`);
} else {
  console.error(`Usage: npm run bench:scale -- ${LINES.join(" | ")}`);
  process.exitCode = 2;
}
