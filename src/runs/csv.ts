import { stringify } from 'csv-stringify/sync';

/** Rows under a header. Text that a spreadsheet would run as a formula starts with `'`, and numbers stay numbers. */
export const toCsv = (rows: readonly object[]): string =>
  stringify([...rows], {
    header: true,
    escape_formulas: true,
    cast: { boolean: String, number: (value) => ({ value: String(value), escape_formulas: false }) },
  });
