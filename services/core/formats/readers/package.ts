/** A document that is a ZIP file of parts, which refer to each other by name. */
import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import type { Allowance } from './reader.ts';
import { all, parseXml, type Element, type Fold } from './xml.ts';
import { membersOf, type Member } from './zip.ts';

export interface Relation {
  /** The last word of its type, such as `header`. */
  type: string;
  /** A part's name, or the address of what is outside. */
  target: string;
}

export function resolve(from: string, reference: string): string {
  const path = unescape(reference.replace(/#.*/s, '')).replaceAll('\\', '/');
  return posix.resolve('/', posix.dirname(from), path).slice(1);
}

export class Package {
  readonly members: Member[];
  readonly #byName: Map<string, Member>;

  constructor(members: Member[]) {
    this.members = members;
    this.#byName = new Map(members.map((member) => [member.name.toLowerCase(), member]));
  }

  static async open(bytes: Buffer, allowance: Allowance): Promise<Package> {
    return new Package(await membersOf(bytes, allowance));
  }

  member(name: string): Member | undefined {
    return this.#byName.get(name.normalize().toLowerCase());
  }

  async xml(name: string | undefined, fold?: Fold, skipped?: RegExp): Promise<Element | undefined> {
    const member = name === undefined ? undefined : this.member(name);
    return member && parseXml(await member.read(), fold, skipped);
  }

  async required(name: string, fold?: Fold, skipped?: RegExp): Promise<Element> {
    const part = await this.xml(name, fold, skipped);
    if (!part?.children.some((each) => each.name !== '#')) throw new Error(`it is damaged: it lacks ${name}`);
    return part;
  }

  /** Of a part of an Office file, by their ids. Those of the file itself are those of ''. */
  async relations(part: string): Promise<Map<string, Relation>> {
    const list = await this.xml(posix.join(posix.dirname(part), '_rels', `${posix.basename(part)}.rels`));
    return new Map(
      all(list, 'Relationship').map(({ attributes: { Id = '', Type = '', Target = '', TargetMode } }) => [
        Id,
        { type: posix.basename(Type), target: TargetMode === 'External' ? Target : resolve(part, Target) },
      ]),
    );
  }

  async mainPart(usual: string): Promise<string> {
    return targets(await this.relations(''), 'officeDocument')[0] ?? usual;
  }
}

export function targets(relations: Map<string, Relation>, wanted: string): string[] {
  return [...new Set([...relations.values()].filter(({ type }) => type === wanted).map(({ target }) => target))];
}
