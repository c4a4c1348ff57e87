/** The library takes time by the square to look for a repeated key, and to quote a long line for each of its errors. */
import { isScalar, visit, YAMLParseError, type Document } from 'yaml';

export const LINEAR = { uniqueKeys: false, prettyErrors: false, logLevel: 'error' } as const;

/** Of a document that was parsed with `LINEAR`. */
export function firstError(document: Document): YAMLParseError | undefined {
  let [error] = document.errors;
  if (error) return error;
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      const repeated = items
        .map(({ key }) => key)
        .filter(isScalar)
        .find(({ value }) => seen.size === seen.add(value).size);
      if (!repeated) return undefined;
      const at = repeated.range?.[0] ?? 0;
      error = new YAMLParseError([at, at + 1], 'DUPLICATE_KEY', 'Map keys must be unique');
      return visit.BREAK;
    },
  });
  return error;
}
