import { printable } from "../terminal.js";

/** Text that is already HTML. Only this project's own constants are wrapped in it by hand. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

/** Every value stays text, in an element or a quoted attribute, unless it is `Markup`. Indentation is dropped. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part.replace(/\n\s*/g, "") + render(values[index])).join(""));
}

/** One text node for any number of lines, which a large cluster's pods need. */
export function lines(texts: readonly string[]): Markup {
  return html`<p class="lines">${new Markup(texts.map(render).join("\n"))}</p>`;
}

function render(content: Content): string {
  if (content === undefined || content === false) return "";
  if (content instanceof Markup) return content.source;
  if (typeof content === "object") return content.map(render).join("");
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
