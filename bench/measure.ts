import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Row {
  what: string;
  figure: string;
  peer: string;
  result: string;
  target: string;
  met: boolean;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const ms = (time: number): string => `${time.toFixed(1)} ms`;

export function faster(what: string, time: number, peer: string, peerTime: number, target: number): Row {
  const ratio = peerTime / time;
  return {
    what,
    figure: ms(time),
    peer: `${peer}: ${ms(peerTime)}`,
    result: `${ratio.toFixed(ratio < 2 ? 2 : 1)}× faster`,
    target: `≥ ${target}×`,
    met: ratio >= target,
  };
}

export function atMost(what: string, value: number, peer: string, peerValue: number, target: number, unit = 'ms'): Row {
  const ratio = value / peerValue;
  return {
    what,
    figure: `${value.toFixed(1)} ${unit}`,
    peer: `${peer}: ${peerValue.toFixed(1)} ${unit}`,
    result: `${ratio.toFixed(2)}× ${unit === 'MB' ? 'the memory' : 'the time'}`,
    target: `≤ ${target}×`,
    met: ratio <= target,
  };
}

export function under(what: string, value: number, target: number, unit: string): Row {
  return {
    what,
    figure: `${value.toFixed(1)} ${unit}`,
    peer: '',
    result: '',
    target: `< ${target} ${unit}`,
    met: value < target,
  };
}

export function none(what: string, count: number): Row {
  return { what, figure: String(count), peer: '', result: '', target: '0', met: count === 0 };
}

/** The path of a sample tree's nth file. */
export function samplePath(index: number): string {
  return `d${Math.floor(index / 100)}/f${index}.md`;
}

/** With `edit` in place of its last line. */
export function sampleText(index: number, edit?: string): string {
  const line = `Note ${index} of the sample tree.\n`;
  return line.repeat(31) + (edit ? `${edit}\n` : line);
}

/** Files of about 1 kB, a hundred to a folder. */
export function writeSampleTree(dir: string, files: number): void {
  for (let index = 0; index < files; index++) {
    if (index % 100 === 0) mkdirSync(join(dir, samplePath(index), '..'), { recursive: true });
    writeFileSync(join(dir, samplePath(index)), sampleText(index));
  }
}

/** Collects times by name, and gives their medians. */
export function sampler(): {
  sample: (name: string, work: () => Promise<unknown>) => Promise<void>;
  of: (name: string) => number;
} {
  const samples = new Map<string, number[]>();
  return {
    sample: async (name, work) => void samples.set(name, [...(samples.get(name) ?? []), await timed(work)]),
    of: (name) => median(samples.get(name) ?? []),
  };
}

/** Rows for streams of this size. */
export function speedOf(mebibytes: number): typeof atMost {
  const rate = (time: number): string => `${((1000 * mebibytes) / time).toFixed(0)} MiB/s`;
  return (what, time, peer, peerTime, target) => ({
    what,
    figure: rate(time),
    peer: `${peer}: ${rate(peerTime)}`,
    result: `${(peerTime / time).toFixed(2)}× the speed`,
    target: `≥ ${target}×`,
    met: peerTime / time >= target,
  });
}
