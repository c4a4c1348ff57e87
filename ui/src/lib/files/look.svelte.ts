import type { Request } from '#lib/api.ts';

export type Sort = NonNullable<Request<'operator/folders/window'>['sort']>;
export const SORTS: Sort[] = ['name', 'mtime', 'size', 'kind'];

interface Choices {
  view: 'list' | 'grid';
  sort: Sort;
  order: 'asc' | 'desc';
}

/** How folders are shown, which this browser remembers. */
class Look {
  now = $state.raw<Choices>({
    view: 'list',
    sort: 'name',
    order: 'asc',
    ...(JSON.parse(localStorage.getItem('files') ?? '{}') as Partial<Choices>),
  });

  choose(choices: Partial<Choices>): void {
    this.now = { ...this.now, ...choices };
    localStorage.setItem('files', JSON.stringify(this.now));
  }

  /** The newest and the largest come first. The same again turns the order round. */
  sortBy(sort: Sort): void {
    const isDescending = sort === this.now.sort ? this.now.order === 'asc' : sort === 'mtime' || sort === 'size';
    this.choose({ sort, order: isDescending ? 'desc' : 'asc' });
  }
}

export const look = new Look();
