/** Keeps the values that were last used, and closes the others. */
export class Recent<T extends { close(): void }> {
  private readonly kept = new Map<string, T>();

  constructor(private readonly most: number) {}

  /** The value kept under that key, or else a new one from `make`. */
  get(key: string, make: () => T): T {
    if (!this.kept.has(key) && this.kept.size >= this.most) {
      const [[oldestKey, oldest]] = this.kept;
      this.kept.delete(oldestKey);
      oldest.close();
    }
    const value = this.kept.get(key) ?? make();
    this.kept.delete(key);
    this.kept.set(key, value);
    return value;
  }
}
