import { expect, test } from 'vitest';
import { attach, newNode } from '../nodes.ts';
import { Inodes } from './inodes.ts';

test('an exported mount keeps the numbers of forgotten files that still stand, and drops those of files that went', () => {
  const root = { ...newNode('', 'directory', 0o755), children: new Map() };
  const inodes = new Inodes(root, { uid: 0, gid: 0 }, true);
  const lend = (name) => {
    const node = newNode(name, 'file', 0o644);
    attach(root, node);
    return inodes.lend(node).id;
  };
  const [standing, held] = [lend('standing'), lend('held')];
  inodes.forget(standing, 1);
  root.children.delete('held');
  const gone = Array.from({ length: 10_000 }, () => {
    const id = lend('passing');
    inodes.forget(id, 1);
    root.children.delete('passing');
    return id;
  });

  expect([standing, held].map((id) => inodes.node(id).name)).toEqual(['standing', 'held']);
  for (const id of gone.slice(0, 8000)) expect(() => inodes.node(id)).toThrow('ESTALE');
});
