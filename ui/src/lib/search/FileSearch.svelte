<!-- @component The search box and its filters, all kept in the address. While nothing is sought it shows `children`. -->
<script lang="ts">
  import { untrack, type Snippet } from 'svelte';
  import SlidersIcon from '@lucide/svelte/icons/sliders-horizontal';
  import { t } from 'svelte-i18n';
  import { inAddress, putInAddress } from '#lib/address.ts';
  import type { Source } from '#lib/api.ts';
  import { edits } from '#lib/edits.svelte.ts';
  import Load from '#lib/parts/Load.svelte';
  import Search from '#lib/parts/Search.svelte';
  import { session } from '#lib/session.svelte.ts';
  import { Steady } from '#lib/steady.svelte.ts';
  import { stepWithArrows } from './arrows.ts';
  import Choice from './Choice.svelte';
  import { datesInAddress } from './dates.ts';
  import Filters from './Filters.svelte';
  import { find, KINDS, last, type Query } from './find.ts';
  import Hits from './Hits.svelte';

  const { folder, place, source, children }: { folder: string; place: string; source: Source; children: Snippet } =
    $props();
  const AGAIN_MS = 2000;
  const person = session.box?.person?.name;

  function sought(): Query | undefined {
    const [query, within, dates] = [inAddress('q').trim(), inAddress('in'), datesInAddress()];
    const kind = KINDS.find((each) => each === inAddress('kind'));
    const isAsked = [query, kind, within, dates.since, dates.before].some(Boolean);
    return isAsked ? { query, kind, path: within || folder, ...dates, ...source } : undefined;
  }

  const found = new Steady(sought, find, 50);
  const hasFilters = $derived(['kind', 'when', 'in'].some(inAddress));
  let wantsFilters = $state(false);
  const showsFilters = $derived(wantsFilters || hasFilters || !!found.asked);
  /** The listing stays until the first results replace it, unless the page began with a search. */
  let wasListed = $state(false);

  $effect.pre(() => {
    if (!found.asked) wasListed = true;
    else if (found.asked === last.asked && person === last.person)
      untrack(() => ([found.value, found.answered] = [last.results, last.asked]));
  });

  $effect(() => {
    if (found.value) Object.assign(last, { person, asked: found.answered, results: found.value });
    if (!found.value?.indexing) return;
    const timer = setTimeout(() => void found.reload(), AGAIN_MS);
    return () => clearTimeout(timer);
  });

  let seen = edits.count;
  $effect(() => {
    if (seen !== edits.count) void untrack(() => found.reload());
    seen = edits.count;
  });
</script>

<div class="finding" {@attach stepWithArrows}>
  <div class="row">
    <Search
      label={$t('files.search')}
      busy={found.isStale}
      bind:query={() => inAddress('q'), (q) => void putInAddress({ q })}
    />
    {#if !hasFilters && !found.asked}
      <button
        type="button"
        class="button icon"
        aria-label={$t('filter.all')}
        title={$t('filter.all')}
        aria-expanded={wantsFilters}
        onclick={() => (wantsFilters = !wantsFilters)}
      >
        <SlidersIcon size={20} />
      </button>
    {/if}
  </div>
  {#if showsFilters}
    <div onfocusin={() => (wantsFilters = true)}>
      <Filters {folder} {source} own={['kind']}>
        <Choice
          name="kind"
          label={$t('filter.kind')}
          options={['', ...KINDS].map((kind) => [kind, $t(`filter.kind.${kind || 'any'}`)])}
        />
      </Filters>
    </div>
  {/if}
  {#if found.asked && (found.answered || !wasListed)}
    <Load of={found}>
      {#snippet children(results)}
        <Hits {results} query={JSON.parse(found.answered ?? '{}')} {place} {source} onmore={() => found.more()} />
      {/snippet}
    </Load>
  {:else}{@render children()}{/if}
</div>

<style>
  .finding {
    display: grid;
    gap: 0.85rem;
  }
  .row {
    gap: 0.25rem;
  }
  [aria-expanded='true'] {
    background: var(--accent-wash);
    color: var(--accent);
  }
</style>
