import { figure } from "../../report.ts";

const NAME_WIDTH = 44;

/** Prints a row of figures, and makes the command fail unless they meet the line's target. */
export type Note = (name: string, figures: readonly number[], met: boolean) => void;

export function startTable(title: string, columns: readonly string[]): Note {
  console.log([title.padEnd(NAME_WIDTH), ...columns].join("  "));
  return (name, figures, met) => {
    const cells = columns.map((column, at) => figure(figures[at] as number).padStart(column.length));
    console.log([name.padEnd(NAME_WIDTH), ...cells, met ? "met" : "MISSED"].join("  "));
    if (!met) process.exitCode = 1;
  };
}
