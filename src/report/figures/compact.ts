// Vega writes every attribute of every mark, to 16 digits. Sharing them makes a heat map about a fifth of the size.

/** One kind of mark: `pattern` finds one, `split` gives its style and its own part, and `join` writes a style's marks. */
interface Kind {
  pattern: RegExp;
  split(match: string[]): [style: string, own: string];
  join(style: string, own: string): string;
}

const short = (numbers: string): string => numbers.replace(/-?\d+\.\d+(e-\d+)?/g, (n) => `${+Number(n).toFixed(2)}`);
const grouped = (style: string, own: string): string => `<g${style}>${own}</g>`;

// Vega escapes `<` and `>` in all text, so that these patterns meet only its own tags.
const KINDS: Record<string, Kind> = {
  rect: {
    pattern: /<path d="([^"]*)"([^>]*)\/>/g,
    split: ([, path, style]) => [style, short(path)],
    // Without crisp edges, seams show between the cells.
    join: (style, path) => `<path d="${path}"${style} shape-rendering="crispEdges"/>`,
  },
  symbol: {
    pattern: /<path transform="translate\(([^,]*),([^)]*)\)" d="M([\d.]+),0A[^"]*"([^>]*)\/>/g,
    split: ([, x, y, radius, style]) => [style, short(`<circle cx="${x}" cy="${y}" r="${radius}"/>`)],
    join: grouped,
  },
  text: {
    pattern: /<text([^>]*) transform="translate\(([^,]*),([^)]*)\)"([^>]*)>([^<]*)<\/text>/g,
    split: ([, anchor, x, y, style, text]) => [anchor + style, `<text ${short(`x="${x}" y="${y}"`)}>${text}</text>`],
    join: grouped,
  },
};

/** What XML cannot hold, even escaped. A tokenizer's byte pieces include these. */
const NOT_XML = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

export const compact = (svg: string): string =>
  svg
    .replace(
      /(<g class="mark-(rect|symbol|text) role-mark[^>]*(?<!\/)>)(.*?)(?=<\/g>)/gs,
      (_, opening: string, name: string, marks: string) => {
        const { pattern, split, join } = KINDS[name];
        const byStyle = new Map<string, string>();
        const others = marks.replace(pattern, (...match) => {
          const [style, own] = split(match);
          byStyle.set(style, (byStyle.get(style) ?? '') + own);
          return '';
        });
        return opening + others + [...byStyle].map((marksOfStyle) => join(...marksOfStyle)).join('');
      },
    )
    .replace(/<path class="(back|fore)ground"[^>]*?(d="M[^"]*"|display="none")\/>/g, '')
    .replace(NOT_XML, '\ufffd');
