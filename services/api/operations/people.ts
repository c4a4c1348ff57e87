import { z } from 'zod';
import { LIMITS } from '../../core/base/limits.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

const { personName: name } = field;
const strings = z.array(z.string());
const folders = z.array(field.pathNamed('folders')).max(LIMITS.grants);
const new_password = z.string().max(1024).describe('Their password');
const password = field.password.optional();
const person = { name: z.string(), folders: strings };
const revoked = strings.describe('Their leases that no longer fit');

export const peopleOperations = {
  'operator/people/list': operation({
    summary: 'List the members of the household',
    input: {},
    output: { people: z.array(z.object(person)) },
    run: ({ box }) => ({ people: box.people.list() }),
  }),

  'operator/people/add': operation({
    summary: 'Give somebody an account, and folders in which they may work, grant and approve',
    writes: true,
    input: { name, folders, new_password, password },
    output: person,
    async run(call, input) {
      await call.confirmPerson(input.password);
      await call.box.people.add(input, input.new_password);
      return call.box.people.named(input.name);
    },
  }),

  'operator/people/edit': operation({
    summary: "Change somebody's folders, or reset their password",
    writes: true,
    input: { name, folders: folders.optional(), new_password: new_password.optional(), password },
    output: { ...person, revoked },
    async run(call, input) {
      await call.confirmPerson(input.password);
      const { people, checkouts } = call.box;
      const { name, folders: had } = people.named(input.name);
      if (input.new_password !== undefined) {
        await people.account(name).reset(input.new_password);
        call.host.sessions.endAll(name);
      }
      const { folders: wanted } = input;
      const ended = wanted
        ? await checkouts.refit(people.leaseOf(name), had, wanted, () => people.setFolders(name, wanted))
        : [];
      return { ...people.named(name), revoked: ended };
    },
  }),

  'operator/people/remove': operation({
    summary: 'Remove an account, and revoke its leases; the files stay',
    writes: true,
    input: { name, password: field.password.optional() },
    output: { revoked },
    async run(call, input) {
      await call.confirmPerson(input.password);
      const { box, host } = call;
      const { people, checkouts, report } = box;
      const { name, folders: had } = people.named(input.name);
      host.sessions.endAll(name);
      const ended = await checkouts.refit(people.leaseOf(name), had, [], () => people.remove(name));
      await host.sharing?.sync().catch(report);
      return { revoked: ended };
    },
  }),
};
