// Heat maps over frames. The panels of a figure are given one colour scale.
import { range } from '../../lists.js';
import { guide, type Part, quantity } from './figure.js';

export interface Colouring {
  title: string;
  scheme: string;
  /** Values beyond it take the colour of its ends. */
  domain: [number, number];
  /** Some values are under the domain, as the legend then says. */
  clipped?: boolean;
}

export const colourChannel = ({ title, scheme, domain, clipped }: Colouring, length: number, format?: string): Part =>
  quantity('value', {
    scale: { scheme, domain, clamp: true, nice: false },
    legend: {
      title,
      format,
      titleOrient: 'right',
      gradientLength: length,
      gradientThickness: 12,
      tickCount: 5,
      ...(clipped && {
        values: ticksOver(domain[0], domain[1] - domain[0] + 1),
        labelExpr: `(datum.index ? '' : '≤ ') + datum.label`,
      }),
      labelFontSize: 11,
    },
  });

/** Whole numbers from `first`, at most about nine of them. */
function ticksOver(first: number, count: number): number[] {
  const step = [1, 2, 4, 8, 16].find((each) => count / each <= 9) ?? Math.ceil(count / 9);
  return range(Math.ceil(count / step)).map((n) => first + n * step);
}

export interface Heat {
  /** [row][column], drawn with row 0 at the bottom. */
  values: (number | null)[][];
  /** The middle of the first column, and the width of each, in the axis's unit. */
  x: { title: string; first: number; step: number };
  y: { title: string | null; first: number };
  colouring: Colouring;
  size: [number, number];
  /** Where to draw a line. */
  eventAt?: number;
}

export function heatPanel({ values, x, y, colouring, size: [width, height], eventAt }: Heat): Part {
  const edge = (column: number): number => x.first + (column - 0.5) * x.step;
  const cells = values.flatMap((row, r) =>
    row.flatMap((value, c) => (value === null ? [] : { x: edge(c), x2: edge(c + 1), y: y.first + r - 0.5, value })),
  );
  const scale = (from: number, to: number): Part => ({ domain: [from, to], nice: false, zero: false });
  return {
    width,
    height,
    layer: [
      {
        data: { values: cells },
        transform: [{ calculate: 'datum.y + 1', as: 'y2' }],
        mark: 'rect',
        encoding: {
          x: quantity('x', {
            scale: scale(edge(0), edge(values[0].length)),
            axis: { title: x.title, grid: false, tickCount: width / 45, tickMinStep: x.step },
          }),
          x2: { field: 'x2' },
          y: quantity('y', {
            scale: scale(y.first - 0.5, y.first + values.length - 0.5),
            axis: { title: y.title, grid: false, values: ticksOver(y.first, values.length), format: 'd' },
          }),
          y2: { field: 'y2' },
          color: colourChannel(colouring, height),
        },
      },
      ...(eventAt === undefined
        ? []
        : [
            { ...guide('x', eventAt), mark: { type: 'rule', color: 'black', strokeWidth: 1.2 } },
            guide('x', eventAt, 'white'),
          ]),
    ],
  };
}
