import { lintSource } from '@secretlint/core';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';

/** Without the rule that lets a comment in the file switch the others off. */
const RULES = rules
  .filter(({ meta }) => !meta.id.endsWith('filter-comments'))
  .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } }));

/** The kind and line of each credential that `text` has and `earlier` had not. The credential itself is never given. */
export async function secretsIn(
  text: string,
  earlier: string,
  extension: string,
): Promise<{ kind: string; line: number }[]> {
  const { messages } = await lintSource({
    source: { content: text, filePath: `file${extension}`, ext: extension, contentType: 'text' },
    options: { config: { rules: RULES }, noPhysicFilePath: true },
  });
  return messages
    .filter(({ range }) => !earlier.includes(text.slice(...range)))
    .map(({ ruleId, loc }) => ({ kind: ruleId.replace(/.*-rule-/, ''), line: loc.start.line }));
}
