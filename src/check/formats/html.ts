// One page that needs nothing else: no script, no font and no request.
import type { CaseReport, Report, Result, Status } from "../report.ts";
import { Markup, markup } from "./markup.ts";
import { ABSENT, type Remark, reasonsUntested, remarksOn, STATUS_WORDS, verdictOn } from "./wording.ts";

const STYLE = new Markup(`
:root { color-scheme: light dark; --line: light-dark(#dfe3e8, #30363d); --soft: light-dark(#f6f8fa, #161b22); --dim: light-dark(#59636e, #9198a1) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1.25rem; overflow-wrap: anywhere; color: light-dark(#1f2328, #e6edf3); background: light-dark(#fff, #0d1117) }
h1 { font-size: 1.6rem; margin: 0 } h2 { font-size: 1.15rem; margin: 2.25rem 0 .75rem } h3 { font-size: 1rem; margin: 0 }
p { margin: .35rem 0 } small, .dim { color: var(--dim); font-weight: 400 } code { font: 13px ui-monospace, monospace }
.passed { --tone: light-dark(#1a7f37, #3fb950) } .failed { --tone: light-dark(#cf222e, #ff7b72) }
.warning { --tone: light-dark(#9a6700, #d29922) } .untested { --tone: var(--dim) }
.tag { display: inline-block; padding: 0 .6rem; border-radius: 1rem; font-size: 13px; font-weight: 600; white-space: nowrap; text-decoration: none; color: var(--tone); background: color-mix(in srgb, var(--tone) 13%, transparent) }
td .tag.untested { background: none; font-weight: 400 } h1 .tag { font-size: 1rem; vertical-align: middle; padding: .1rem .8rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; width: 100% }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top }
.grid { overflow-wrap: normal } .grid td, .grid thead th + th { text-align: center } .grid tbody th { font-weight: 400; min-width: 16rem }
.grid tbody th[colspan] { font-weight: 600; background: var(--soft) } .grid small { display: block }
article { border: 1px solid var(--line); border-left: 4px solid var(--tone); border-radius: 6px; padding: .75rem 1rem; margin: .75rem 0 }
article table { table-layout: fixed; margin-top: .5rem; background: var(--soft) } article th { font-size: 13px; color: var(--dim) }
`);

function tag(status: Status, text: string | number = STATUS_WORDS[status]): Markup {
  return markup`<span class="tag ${status}">${text}</span>`;
}

function cell({ id }: CaseReport, { status, message, hash }: Result): Markup {
  const isExplained = status === "failed" || status === "warning";
  const content = isExplained ? markup`<a href="#${status}-${id}">${tag(status)}</a>` : tag(status);
  return markup`<td title="${message ?? hash}">${content}</td>`;
}

function grid({ interfaces, cases }: Report): Markup {
  const headings = interfaces.map(({ label, url }) => {
    const [name, ...version] = label.split(" ");
    return markup`<th scope="col" title="${url}">${name}<small>${version.join(" ")}</small></th>`;
  });
  const rows = cases.map(
    (
      row,
      at,
    ) => markup`${row.group !== cases[at - 1]?.group && markup`<tr><th colspan="${interfaces.length + 1}">${row.group}</th></tr>`}
<tr><th scope="row" title="${row.id}">${row.title}</th>${row.results.map((result) => cell(row, result))}</tr>`,
  );
  return markup`<div class="scroll"><table class="grid"><thead><tr><th>Case</th>${headings}</tr></thead><tbody>${rows}</tbody></table></div>`;
}

function article({ row, labels, result }: Remark, at: number, all: readonly Remark[]): Markup {
  const { status, message, reference, differences = [] } = result;
  const rows = differences.map(
    ({ path, expected = ABSENT, actual = ABSENT }) =>
      markup`<tr>${[path, expected, actual].map((text) => markup`<td><code>${text}</code></td>`)}</tr>`,
  );
  return markup`<article class="${status}"${all[at - 1]?.row !== row && markup` id="${status}-${row.id}"`}>
<h3>${row.title} <small>${row.id}, section ${row.section}</small></h3>
<p>${labels.map((label) => markup`${tag(status, label)} `)}</p><p>${message}</p>
${rows.length > 0 && markup`<table><tr><th>Field</th><th>In ${reference}</th><th>Here</th></tr>${rows}</table>`}
</article>`;
}

function section(title: string, items: readonly Markup[]): Markup | false {
  return items.length > 0 && markup`<h2>${title}</h2>\n${items}`;
}

export function toHtml(report: Report): string {
  const { agent, totals, cardFindings, leftRunning } = report;
  const findings = cardFindings.map(
    ({ severity, rule, field, message }) =>
      markup`<p>${tag(severity === "error" ? "failed" : "warning", severity)} <code>${field}</code> ${message} <small>${rule}</small></p>`,
  );
  const untested = reasonsUntested(report).map(
    ([reason, ids]) => markup`<p>${reason} <small>${ids.join(", ")}</small></p>`,
  );
  const sent = report.readOnly ? "read-only" : `messages sent: ${report.messagesSent}`;
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${verdictOn(report)}: ${agent.name}</title><style>${STYLE}</style></head><body>
<h1>${agent.name} <small>${agent.version}</small> ${tag(report.ok ? "passed" : "failed", verdictOn(report))}</h1>
<p class="dim">${agent.cardUrl}</p>
<p class="dim">parley check, ${report.startedAt}, ${(report.durationMs / 1000).toFixed(1)} s, ${sent}</p>
<p>${Object.entries(totals).map(([status, count]) => markup`${tag(count > 0 ? (status as Status) : "untested", `${status}: ${count}`)} `)}</p>
${section("Failures", remarksOn(report, "failed").map(article))}
<h2>Cases by interface</h2>
${grid(report)}
${section("Warnings", remarksOn(report, "warning").map(article))}
${section("Agent Card", findings)}
${section("Untested", untested)}
${section(
  "Tasks left running",
  leftRunning.map((id) => markup`<p><code>${id}</code></p>`),
)}
</body></html>
`.text;
}
