// Where a report's files go. Nothing that bargein did not write is replaced.
import { InputError } from '../errors.js';
import { readIfPresent } from '../files.js';
import { toCsv } from '../runs/csv.js';
import { RunFolder } from '../runs/folder.js';
import type { Figure } from './figures/figure.js';
import { renderFigures } from './figures/render.js';

/** Our pages say whose they are. The first release's are known by their titles. */
const OUR_PAGE = /<meta name="generator" content="bargein">|<title>(Zero-Buffer Benchmark|Perception vector): /;

export interface Drawn {
  svg: string;
  /** Its files' path from the run folder, without the ending. Undefined if they were not saved. */
  stem?: string;
}

export class ReportFiles {
  private readonly folder: RunFolder;
  /** False if `figures` is the user's own, as it may be in a folder from before there were any. */
  readonly hasFigures: boolean;

  constructor(
    root: string,
    readonly page: string,
  ) {
    this.folder = new RunFolder(root);
    // A page may have been copied here without the run.json that lists it.
    if (!this.reserve(page) && !OUR_PAGE.test(readIfPresent(this.folder.path(page)))) {
      throw new InputError(`${this.folder.path(page)} exists, and bargein did not write it. Move it or rename it.`);
    }
    this.hasFigures = this.reserve('figures');
  }

  private reserve(name: string): boolean {
    try {
      this.folder.reserve([name]);
      return true;
    } catch (error) {
      if (error instanceof InputError) return false;
      throw error;
    }
  }

  /** Draws figures, and saves each with its data. */
  draw(figures: Figure[]): Map<Figure, Drawn> {
    const svgs = renderFigures(figures);
    return new Map(
      figures.map((figure, n) => {
        const stem = this.hasFigures ? `figures/${figure.name}` : undefined;
        if (stem) {
          this.folder.write(`${stem}.svg`, `${svgs[n]}\n`);
          this.folder.write(`${stem}.csv`, toCsv(figure.rows));
        }
        return [figure, { svg: svgs[n], stem }];
      }),
    );
  }

  /** Gives the file's path. */
  write(source: string, name = this.page): string {
    this.folder.write(name, source);
    return this.folder.path(name);
  }
}
