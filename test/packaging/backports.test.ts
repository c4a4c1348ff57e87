import { expect, test } from 'vitest';
import { kernelFor } from '../../image/backports.ts';

const meta = (maximum: string): string => `Version:       2.4.5\nLinux-Maximum: ${maximum}\nLinux-Minimum: 4.18\n`;
const whole = (version: string, flavour = 'arm64'): string[] =>
  ['image', 'headers'].map((part) => `linux-${part}-${version}+deb13-${flavour}`);
const known = [
  'linux-image-arm64',
  ...['7.2.9', '7.2.12', '7.3.8', '7.10.1'].flatMap((version) => whole(version)),
  ...whole('7.3.9', 'arm64-16k'),
  ...whole('7.3.9', 'cloud-arm64'),
  'linux-headers-7.3.11+deb13-arm64',
  'linux-image-7.3.10+deb13-arm64',
];

test.each([
  ['7.2', '7.2.12'],
  ['7.3', '7.3.8'],
  ['7.9', '7.3.8'],
  ['8.0', '7.10.1'],
])('a ZFS for Linux up to %s gets %s, the newest with an image and headers', (maximum, version) => {
  expect(kernelFor(meta(maximum), known, 'arm64')).toBe(`${version}+deb13-arm64`);
});

test('the build stops when backports has no kernel that its ZFS supports', () => {
  expect(() => kernelFor(meta('7.1'), known, 'arm64')).toThrow('goes up to Linux 7.1');
});
