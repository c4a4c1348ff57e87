<script lang="ts">
  import type { SvelteSet } from 'svelte/reactivity';
  import { t } from 'svelte-i18n';
  import ChangeTree from '#lib/changes/ChangeTree.svelte';
  import Reads from '#lib/changes/Reads.svelte';
  import Totals from '#lib/changes/Totals.svelte';
  import Labels from '#lib/parts/Labels.svelte';
  import Paths from '#lib/parts/Paths.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { isLoss, type Change } from '../changes/tree.ts';
  import type { Proposal } from './proposal.ts';

  const { proposal, declined }: { proposal: Proposal; declined?: SvelteSet<Change> } = $props();
  const { changes, checks, labels, provenance, sides } = $derived(proposal);
  const losses = $derived(changes.filter(isLoss).map(({ path }) => path));
</script>

<section class="card">
  <div class="wrap">
    <h2 class="grow">{$t('gate.changes')}</h2>
    <Totals {changes} />
  </div>
  {#if losses.length}<div class="note bad">
      <strong>{$t('gate.losses', { values: { count: losses.length } })}</strong><Paths paths={losses} />
    </div>{/if}
  {#if labels.length}<div class="wrap"><span class="soft">{$t('labels')}</span><Labels {labels} /></div>{/if}
  <div><ChangeTree {changes} {sides} {declined} /></div>
</section>

<div class="columns">
  <section class="card">
    <h2>{$t('reads.title')}</h2>
    <Reads reads={provenance.reads} tainted={provenance.tainted_by} />
  </section>
  <section class="card">
    <h2>{$t('checks')}</h2>
    {#each checks as { name, passed, findings } (name)}
      <div class="stack tight">
        <div class="row">
          <span class="grow">{$t(`check.${name}`)}</span><span class="tag {passed ? 'good' : 'bad'}">
            {$t(passed ? 'check.passed' : 'check.failed')}
          </span>
        </div>
        {#each findings as { path, line, message }, at (at)}<p class="note">
            <Text text={path} />{line ? `:${line}` : ''}<small lang="en"><Text text={message} /></small>
          </p>{/each}
      </div>
    {:else}<p class="soft">{$t('check.none')}</p>{/each}
  </section>
</div>
