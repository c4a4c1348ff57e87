import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { keyOf } from '../../core/base/paths.ts';
import * as field from '../fields.ts';
import { BOX_STATES } from '../host.ts';
import { operation } from '../operation.ts';

const { count } = field;
const tree = z.object({ tree: z.string(), head: z.string() });

export const boxOperations = {
  'box/status': operation({
    summary: "Show the box's name, version and state",
    public: true,
    input: {},
    output: {
      name: z.string(),
      version: z.string(),
      state: z.enum(BOX_STATES),
      migration: field.migration,
    },
    run: ({ host }) => host.status(),
  }),

  'operator/trees/list': operation({
    summary: 'List the trees',
    input: {},
    output: { trees: z.array(tree) },
    run: ({ box }) => ({ trees: box.mainline.trees().map(({ id, head }) => ({ tree: id, head })) }),
  }),

  'operator/trees/create': operation({
    summary: 'Make a tree with an empty main',
    writes: true,
    input: { name: field.word },
    output: tree.shape,
    async run({ box, caller }, { name }) {
      return { tree: name, head: (await box.mainline.createTree(name, caller.id)).head };
    },
  }),

  'operator/labels/set': operation({
    summary: "Replace a path's own labels; what is beneath it inherits them",
    members: true,
    writes: true,
    input: { path: field.path, labels: z.array(field.word.toLowerCase()).max(32), password: field.password.optional() },
    output: { path: z.string(), labels: z.array(z.string()).describe('With the inherited ones') },
    async run(call, { path, labels, password }) {
      const { box, lease } = call;
      box.trust.authorizePerson(lease, [{ key: keyOf(path) }]);
      if (box.labels.on(lease.tree, [keyOf(path)]).some((label) => !labels.includes(label)))
        await call.confirmPerson(password);
      box.labels.set(lease.tree, keyOf(path), labels);
      return { path, labels: box.labels.of(lease.tree, [keyOf(path)]) };
    },
  }),

  'operator/labels/show': operation({
    summary: "Show a path's own labels, and those with the inherited ones",
    members: true,
    input: { path: field.path },
    output: { own: z.array(z.string()), labels: z.array(z.string()) },
    run({ box: { labels, trust }, lease }, { path }) {
      trust.authorizePerson(lease, [{ key: keyOf(path) }]);
      return { own: labels.on(lease.tree, [keyOf(path)]), labels: labels.of(lease.tree, [keyOf(path)]) };
    },
  }),

  'operator/audit/list': operation({
    summary: 'List the audit log, newest first',
    input: { event: field.id.optional(), actor: field.id.optional(), ...field.paging },
    output: {
      entries: z.array(
        z.object({
          id: count,
          time: field.time,
          actor: z.string(),
          role: z.string().optional().describe('If the actor is a lease'),
          event: z.string(),
          details: z.unknown(),
          hash: z.string(),
        }),
      ),
      ...field.nextCursor,
    },
    run({ box }, input) {
      const { items, next_cursor } = field.page(
        input,
        count,
        (before, most) => box.audit.list(input, before, most),
        (item) => item.id,
      );
      return {
        entries: items.map((row) => ({
          ...row,
          role: box.leases.find(row.actor)?.role,
          time: rfc3339(row.time),
          details: JSON.parse(row.details) as unknown,
        })),
        next_cursor,
      };
    },
  }),

  'operator/audit/verify': operation({
    summary: "Check the audit log's hash chain",
    input: {},
    output: { intact: z.boolean(), entries: count, broken_at: count.optional() },
    async run({ box }) {
      const { entries, brokenAt } = await box.audit.verify();
      return { intact: brokenAt === undefined, entries, broken_at: brokenAt };
    },
  }),
};
