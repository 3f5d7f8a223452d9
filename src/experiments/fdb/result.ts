export type FdbResult = unknown;
