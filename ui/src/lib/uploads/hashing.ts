import { Cancelled } from '#lib/dialogs.svelte.ts';

/** Hashes files in a worker, each once. */
export class Hasher {
  readonly #hashes = new Map<Blob, Promise<string | undefined>>();
  readonly #waiting = new Map<number, { blob: Blob } & PromiseWithResolvers<string | undefined>>();
  #worker: Worker | undefined;
  #count = 0;

  /** Undefined for a file that can no longer be read. */
  of(blob: Blob): Promise<string | undefined> {
    const known = this.#hashes.get(blob);
    if (known) return known;
    const [id, job] = [this.#count++, Promise.withResolvers<string | undefined>()];
    this.#waiting.set(id, { blob, ...job });
    this.#hashes.set(blob, job.promise);
    (this.#worker ??= this.#start()).postMessage({ id, blob });
    // A large file's is awaited only once the file is sent.
    job.promise.catch(() => undefined);
    return job.promise;
  }

  stop(reason: Error = new Cancelled()): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const { blob, reject } of this.#waiting.values()) {
      this.#hashes.delete(blob);
      reject(reason);
    }
    this.#waiting.clear();
  }

  #start(): Worker {
    const worker = new Worker(new URL('./hashing.worker.ts', import.meta.url), { type: 'module' });
    worker.onmessage = ({ data: { id, sha256 } }: MessageEvent<{ id: number; sha256?: string }>) => {
      this.#waiting.get(id)?.resolve(sha256);
      this.#waiting.delete(id);
    };
    worker.onerror = () => this.stop(new TypeError('The worker could not be fetched.'));
    return worker;
  }
}
