<!-- @component Main's merges, under filters that are kept in the address. -->
<script lang="ts">
  import ClockIcon from '@lucide/svelte/icons/clock';
  import SearchIcon from '@lucide/svelte/icons/search';
  import { t } from 'svelte-i18n';
  import { inAddress } from '#lib/address.ts';
  import { call, MAIN, type Request } from '#lib/api.ts';
  import Button from '#lib/parts/Button.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import Choice from '#lib/search/Choice.svelte';
  import { datesInAddress } from '#lib/search/dates.ts';
  import Filters from '#lib/search/Filters.svelte';
  import { Steady } from '#lib/steady.svelte.ts';
  import Merge from './Merge.svelte';

  const { onundone }: { onundone: () => Promise<void> } = $props();
  const BY_HAND = 'operator';
  const authors = new Resource(() => call('operator/commits/authors'));
  const merges = new Steady(
    (): Request<'operator/commits/list'> => {
      const [agent, person, path] = ['agent', 'person', 'in'].map((name) => inAddress(name) || undefined);
      return { agent, person, path, ...datesInAddress() };
    },
    async (request) => {
      const { commits, next_cursor } = await call('operator/commits/list', request);
      return { items: commits, next_cursor };
    },
    30,
  );

  /** What the address names is among them, so that no filter is on unseen. */
  function offered(name: string, known: string[] = []): string[] {
    return [...new Set([...known, inAddress(name)])].filter(Boolean);
  }
</script>

<Filters folder="/" source={MAIN} own={['agent', 'person']}>
  <Choice
    name="agent"
    label={$t('filter.agent')}
    options={[
      ['', $t('filter.agent.any')],
      ...offered('agent', [BY_HAND, ...(authors.value?.agents ?? [])]).map((role): [string, string] => [
        role,
        role === BY_HAND ? $t('filter.agent.none') : role,
      ]),
    ]}
  />
  <Choice
    name="person"
    label={$t('filter.person')}
    options={[
      ['', $t('filter.person.any')],
      ...offered('person', authors.value?.people).map((name): [string, string] => [
        name,
        name === 'owner' ? $t('owner') : name,
      ]),
    ]}
  />
</Filters>

<Load of={merges}>
  {#snippet children({ items, next_cursor })}
    {#if items.length}
      <ul class="rows" aria-label={$t('activity.timeline')} aria-busy={merges.isStale}>
        {#each items as merge (merge.commit)}
          <li><Merge {merge} onundone={() => Promise.all([merges.reload(), onundone()])} /></li>
        {/each}
      </ul>
      {#if next_cursor}<Button onclick={() => merges.more()}>{$t('more')}</Button>{/if}
    {:else if merges.answered === '{}'}<Empty icon={ClockIcon} title={$t('activity.none')} />
    {:else}
      <div role="status"><Empty icon={SearchIcon} title={$t('activity.no_match')} text={$t('activity.loosen')} /></div>
    {/if}
  {/snippet}
</Load>
