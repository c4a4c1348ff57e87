import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, parseTree, type Node, type ParseError } from 'jsonc-parser';

/** Each edit parses the document again, so a merge of more keys than this is left to a person. */
const MOST_EDITS = 200;

interface Side {
  text: string;
  node: Node | undefined;
}

function parse(text: string): Side | undefined {
  const errors: ParseError[] = [];
  const node = parseTree(text, errors, { allowTrailingComma: true });
  return errors.length ? undefined : { text, node };
}

function members({ text, node }: Side): Map<string, Side> {
  const properties = node?.children ?? [];
  return new Map(properties.map(({ children }) => [children?.[0]?.value as string, { text, node: children?.[1] }]));
}

function sourceOf({ text, node }: Side): string | undefined {
  return node && text.slice(node.offset, node.offset + node.length);
}

/** Numbers are compared as written, since two 64-bit ids can round to one double. */
function valueOf(side: Side): unknown {
  const { text, node } = side;
  if (node?.type === 'object') return new Map([...members(side)].map(([key, member]) => [key, valueOf(member)]));
  if (node?.type === 'array') return node.children?.map((child) => valueOf({ text, node: child }));
  return node?.type === 'number' ? { number: sourceOf(side) } : node?.value;
}

type KeyEdit = { path: string[]; source: string | undefined };

function collect(path: string[], base: Side, main: Side, branch: Side, edits: KeyEdit[]): boolean {
  const [was, ours, theirs] = [base, main, branch].map(valueOf);
  if (isDeepStrictEqual(was, theirs) || isDeepStrictEqual(ours, theirs)) return true;
  if (main.node?.type === 'object' && branch.node?.type === 'object' && (base.node?.type ?? 'object') === 'object') {
    const sides = [members(base), members(main), members(branch)] as const;
    const at = (side: 0 | 1 | 2, key: string): Side => sides[side].get(key) ?? { text: '', node: undefined };
    const keys = new Set([...sides[2].keys(), ...sides[0].keys()]);
    return [...keys].every((key) => collect([...path, key], at(0, key), at(1, key), at(2, key), edits));
  }
  edits.push({ path, source: sourceOf(branch) });
  return isDeepStrictEqual(was, ours);
}

/** Merges objects key by key, as edits to main's text, so its layout and comments stay. Arrays are single values. */
export function mergeJson(baseText: string, mainText: string, branchText: string): string | undefined {
  const [base, main, branch] = [baseText, mainText, branchText].map(parse);
  const edits: KeyEdit[] = [];
  if (!base || !main || !branch || !collect([], base, main, branch, edits) || edits.length > MOST_EDITS) {
    return undefined;
  }
  const indent = /\n([ \t]+)\S/.exec(mainText)?.[1];
  const formattingOptions = indent ? { insertSpaces: !indent.includes('\t'), tabSize: indent.length } : undefined;
  // A placeholder goes in first, and the branch's own text replaces it, so that no value passes through a double.
  const placeholder = crypto.randomUUID();
  return edits.reduce((text, { path, source }) => {
    const edited = applyEdits(text, modify(text, path, source && placeholder, { formattingOptions }));
    return edited.replace(`"${placeholder}"`, () => source ?? '');
  }, mainText);
}
