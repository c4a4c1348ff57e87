import { Composition } from './composition.ts';
import type { Reader } from './reader.ts';
import { LITTER, membersOf } from './zip.ts';

export const readArchive: Reader = async (bytes, reading) => {
  const composition = new Composition();
  for (const member of await membersOf(bytes, reading.allowance))
    if (!LITTER.test(member.name)) await composition.enclose('Member', member, reading);
  return composition.done();
};
