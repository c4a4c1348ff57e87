import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/** A small JSON file that only root reads, replaced atomically and durably. */
export class RecordFile<Value extends object> {
  readonly #file: string;
  value: Value;

  constructor(file: string, initial: Value) {
    this.#file = file;
    this.value = existsSync(file) ? { ...initial, ...(JSON.parse(readFileSync(file, 'utf8')) as Value) } : initial;
  }

  update(fields: Partial<Value>): void {
    this.value = { ...this.value, ...fields };
    writeFileSync(`${this.#file}.new`, JSON.stringify(this.value), { mode: 0o600, flush: true });
    renameSync(`${this.#file}.new`, this.#file);
    using opened = new DisposableStack();
    fsyncSync(opened.adopt(openSync(dirname(this.#file), 'r'), closeSync));
  }
}
