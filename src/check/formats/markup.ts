/** Text that is already markup. Any other value is escaped on its way into a template. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Content = Markup | string | number | false | undefined | readonly Content[];

/** What XML cannot hold at all, and what would reorder the text around it. */
const UNPRINTABLE = /[^\P{Cc}\n]|[\p{Cs}\ufffe\uffff\u202a-\u202e\u2066-\u2069]/gu;

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(render).join("");
  if (content === false || content === undefined) return "";
  return String(content)
    .replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template for HTML or XML, in which an agent's text can only ever be text. */
export function markup(pieces: TemplateStringsArray, ...contents: readonly Content[]): Markup {
  return new Markup(pieces.map((piece, at) => piece + render(contents[at])).join(""));
}
