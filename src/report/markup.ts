/** HTML that is safe to insert. Anything else that goes into a template is text, and is escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

type Content = Markup | string | number | undefined | readonly Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(render).join('');
  return String(content ?? '').replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const html = (parts: TemplateStringsArray, ...contents: Content[]): Markup =>
  new Markup(parts.map((part, n) => part + render(contents[n])).join(''));
