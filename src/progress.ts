/** Told how far a long task has come. Every task ends with a call in which `done` equals `total`. */
export type OnProgress = (task: string, done: number, total: number) => void;
