/**
 * The report that owners send to strangers. It is built from a list of what may be told: numbers, yes and no, the
 * product's own words, and the few texts below, which name kinds of things and never one thing.
 */
import type { CheckedDisk } from '../../protocol/health-verbs.ts';
import { CHECKS } from './checks.ts';
import type { Finding, Values } from './findings.ts';

/** A maker may put an identifier in a name: a long run of digits, a UUID, or an address. */
const IDENTIFIER = /[\da-f]{12,}|[\da-f]{8}(-[\da-f]{4}){3}\S*|([\da-f]{0,4}:){2,}[\da-f]*|\d+(\.\d+){3}/gi;

const PRODUCT_NAMES = ['board', 'processor', 'model'];
const SHAPES: Record<string, RegExp> = {
  version: /^\d+\.\d+[\w.+-]*$/,
  kernel: /^\d+\.\d+[\w.+~-]*$/,
  zfs: /^\d+\.\d+[\w.+~-]*$/,
  usb_id: /^[\da-f]{4}:[\da-f]{4}$/,
  driver: /^[\w-]{1,20}$/,
  connection: /^[a-z]+$/,
  role: /^[a-z]+$/,
};

function told(name: string, value: Values[string], serials: string[]): string | undefined {
  if (typeof value !== 'string') return value === undefined ? undefined : String(value);
  if (!PRODUCT_NAMES.includes(name)) return SHAPES[name]?.test(value) ? value : undefined;
  const plain = serials
    .reduce((rest, serial) => rest.replace(new RegExp(RegExp.escape(serial), 'gi'), ''), value)
    .replace(IDENTIFIER, '')
    .replace(/[^\w .,()@+/-]/g, '');
  return `"${plain.replace(/ +/g, ' ').trim().slice(0, 80)}"`;
}

export function reportOf(findings: Finding[], disks: CheckedDisk[]): string {
  // A shorter one is a placeholder, and would take a bite out of every name.
  const serials = disks.map(({ serial }) => serial).filter(({ length }) => length >= 4);
  const pairs = (values: Values): string[] =>
    Object.entries(values).flatMap(([name, value]) => {
      const text = told(name, value, serials);
      return text === undefined ? [] : `${name}=${text}`;
    });
  const sections = [...Map.groupBy(findings, ({ part, disk }) => (disk ? `${part} ${disk}` : part))].map(
    ([title, found]) => {
      const disk = disks[(found[0]?.disk ?? 0) - 1];
      const { model, size, connection, role, spins, trims, canTest } = disk ?? {};
      const gigabytes = size && Math.round(size / 1e9);
      const heading = [`[${title}]`, ...pairs({ model, gigabytes, connection, role, spins, trims, tests: canTest })];
      const lines = found.map(({ check, values }) => [CHECKS[check].status.padEnd(7), check, ...pairs(values)]);
      return [heading, ...lines].map((words) => words.join(' ')).join('\n');
    },
  );
  return `${['Agent NAS hardware report', ...sections].join('\n\n')}\n`;
}
