<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import type { Loadable } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';

  type Usage = Reply<'operator/storage/usage'>;
  type Part = Usage['parts'][number];

  const { usage }: { usage: Loadable<Usage> } = $props();
  const COLOURS: Record<Part['part'], string> = {
    files: '#6366f1',
    snapshots: '#f59e0b',
    trash: '#ef4444',
    versions: '#ec4899',
    branches: '#22c55e',
    uploads: '#84cc16',
    shares: '#06b6d4',
    time_machine: '#0d9488',
    thumbnails: '#a855f7',
    index: '#38bdf8',
    records: '#94a3b8',
    replaced: '#c2410c',
    foreign: '#64748b',
  };
  const MOST_BRANCHES = 20;

  function howFreed({ part, freed_by }: Part): string {
    const isAhead = freed_by && Date.parse(freed_by) > Date.now();
    return $t(`storage.freed.${part}`, { values: { date: isAhead ? $format.date(freed_by) : 'none' } });
  }

  async function purge({ branch_id, branch, paths, bytes, used_at }: Usage['branches'][number]): Promise<void> {
    const values = { name: branch, count: paths, size: $format.bytes(bytes), date: $format.date(used_at) };
    await ask({
      title: $t('storage.free_title', { values }),
      text: $t('storage.free_help', { values }),
      action: $t('storage.free'),
      danger: true,
      work: () => call('operator/branches/purge', { branch_id }),
    });
    await usage.reload();
  }

  async function free({ replaced_id, replaced_at, bytes }: Usage['replaced'][number]): Promise<void> {
    const values = { name: `replaced-${replaced_id}`, size: $format.bytes(bytes), date: $format.date(replaced_at) };
    await askPassword({
      title: $t('storage.replaced_title', { values }),
      text: $t('storage.replaced_help', { values }),
      action: $t('storage.free'),
      work: (password) => call('operator/storage/free_replaced', { replaced_id, password }),
    });
    await usage.reload();
  }
</script>

<Load of={usage}>
  {#snippet children({ parts, used_bytes, available_bytes, branches, replaced })}
    {const shown = $derived(
      parts.filter(({ part, bytes }) => bytes > 0 || part === 'files' || (part === 'replaced' && replaced.length)),
    )}
    <p>
      {$t('storage.summary', { values: { used: $format.bytes(used_bytes), free: $format.bytes(available_bytes) } })}
    </p>
    {#if available_bytes < used_bytes / 9}<p class="note bad">{$t('storage.full')}</p>{/if}
    <div class="bar" aria-hidden="true">
      {#each shown as { part, bytes } (part)}<span style:flex-grow={bytes} style:background={COLOURS[part]}
        ></span>{/each}
    </div>
    <ul class="rows" aria-label={$t('storage.space')}>
      {#each shown as each (each.part)}
        <li class="part">
          <span class="dot" style:background={COLOURS[each.part]}></span>
          <strong>{$t(`storage.part.${each.part}`)}</strong>
          <strong class="size">{$format.bytes(each.bytes)}</strong>
          <div class="more stack tight">
            <small>{howFreed(each)}</small>
            {#each each.part === 'replaced' ? replaced : [] as old (old.replaced_id)}
              <div class="wrap">
                <span class="grow">
                  {$t('storage.replaced', { values: { date: $format.date(old.replaced_at) } })}
                  <small>replaced-{old.replaced_id} · {$format.bytes(old.bytes)}</small>
                </span>
                <Button kind="danger" onclick={() => free(old)}>{$t('storage.free')}</Button>
              </div>
            {/each}
            {#if each.part === 'branches' && branches.some(({ bytes }) => bytes)}
              <details>
                <summary>{$t('storage.branches')}</summary>
                <ul class="rows">
                  {#each branches.filter(({ bytes }) => bytes).slice(0, MOST_BRANCHES) as branch (branch.branch_id)}
                    {const isActive = $derived(branch.state === 'active')}
                    <li class="wrap">
                      <span class="grow">
                        <Text text={branch.branch} />
                        <small>
                          {$format.bytes(branch.bytes)} · {$t(
                            isActive ? 'storage.branch_open' : 'storage.branch_ended',
                            {
                              values: { when: $format.when(branch.expires_at) },
                            },
                          )}
                        </small>
                      </span>
                      {#if !isActive}<Button kind="danger" onclick={() => purge(branch)}>
                          {$t('storage.free')}
                        </Button>{/if}
                    </li>
                  {/each}
                </ul>
              </details>
            {/if}
          </div>
        </li>
      {/each}
    </ul>
    <small>{$t('storage.once')}</small>
  {/snippet}
</Load>

<style>
  .bar {
    display: flex;
    gap: 2px;
    height: 1.4rem;
    margin-bottom: 0.25rem;
    overflow: hidden;
    border-radius: 0.7rem;
  }
  .bar span {
    min-width: 4px;
  }
  .part {
    display: grid;
    grid-template-columns: auto 1fr auto;
    gap: 0 0.6rem;
    align-items: center;
  }
  .dot {
    width: 0.75rem;
    height: 0.75rem;
    border-radius: 50%;
  }
  .size {
    font-variant-numeric: tabular-nums;
  }
  .more {
    grid-column: 2 / -1;
  }
  summary {
    font-size: 0.94rem;
  }
</style>
