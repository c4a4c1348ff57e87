import { closeSync, existsSync, fsyncSync, openSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { writeWhole } from '../plumbing/write-whole.ts';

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
    writeWhole(this.#file, JSON.stringify(this.value), 0o600);
    using opened = new DisposableStack();
    fsyncSync(opened.adopt(openSync(dirname(this.#file), 'r'), closeSync));
  }

  /** For what must go on, from memory, when the system disk is full or worn out. */
  updateIfAble(fields: Partial<Value>): void {
    try {
      this.update(fields);
    } catch (error) {
      console.error((error as Error).message);
    }
  }
}
