export function rfc3339(time: number): string {
  return new Date(time).toISOString();
}
