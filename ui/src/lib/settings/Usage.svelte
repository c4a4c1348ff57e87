<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { ask } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const usage = new Resource(async () => {
    const found = await call('operator/storage/usage');
    const parts = [
      { name: 'main', tone: 'accent', bytes: found.main_bytes },
      { name: 'branches', tone: 'good', bytes: found.branches.reduce((sum, { bytes }) => sum + bytes, 0) },
      { name: 'trash', tone: 'bad', bytes: found.trash_bytes },
      { name: 'snapshots', tone: 'warn', bytes: found.snapshot_bytes },
    ];
    return { ...found, parts, used: parts.reduce((sum, { bytes }) => sum + bytes, 0) };
  });

  async function purge(branch_id: number): Promise<void> {
    await ask({ title: $t('storage.free'), text: $t('storage.free_help'), action: $t('storage.free'), danger: true });
    await call('operator/branches/purge', { branch_id });
    await usage.reload();
  }
</script>

<Load of={usage}>
  {#snippet children({ parts, used, available_bytes, branches })}
    <p>{$t('storage.summary', { values: { used: $format.bytes(used), free: $format.bytes(available_bytes) } })}</p>
    {#if available_bytes < used / 9}<p class="note bad">{$t('storage.full')}</p>{/if}
    <div class="bar" role="img" aria-label={$t('storage.space')}>
      {#each parts as { name, tone, bytes } (name)}{#if bytes}<span class={tone} style:flex-grow={bytes}
          ></span>{/if}{/each}
    </div>
    <ul class="columns narrow">
      {#each parts as { name, tone, bytes } (name)}<li>
          <span class="tag {tone}">{$t(`storage.part.${name}`)}</span><br /><strong>{$format.bytes(bytes)}</strong>
        </li>{/each}
    </ul>
    {#if branches.length}
      <details>
        <summary>{$t('storage.branches')}</summary>
        <ul class="rows">
          {#each branches.slice(0, 20) as { branch_id, branch, state: stage, bytes } (branch_id)}
            <li class="row">
              <span class="grow">{branch}<small>{$format.bytes(bytes)}</small></span>{#if stage !== 'active'}<Button
                  kind="danger"
                  onclick={() => purge(branch_id)}
                >
                  {$t('storage.free')}
                </Button>{/if}
            </li>
          {/each}
        </ul>
      </details>
    {/if}
  {/snippet}
</Load>

<style>
  .bar {
    display: flex;
    gap: 2px;
    height: 1.4rem;
    overflow: hidden;
    border-radius: 0.7rem;
    background: var(--sunken);
  }
  .bar span {
    min-width: 4px;
    background: var(--tone);
  }
</style>
