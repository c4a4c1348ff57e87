/** From `find`'s `%T@` or `%C@`. Before 1970 only the seconds are negative: -2.75 stands for -2 + 0.75. */
export function nanosecondsIn(printed: string): bigint | undefined {
  const [, seconds, fraction] = /^(-?\d{1,19})\.(\d{9})\d*$/.exec(printed) ?? [];
  return seconds && fraction ? BigInt(seconds) * 1_000_000_000n + BigInt(fraction) : undefined;
}
