<script lang="ts">
  import { t } from 'svelte-i18n';
  import Diff from '#lib/changes/Diff.svelte';
  import Versions from '#lib/changes/Versions.svelte';
  import { format, PICTURE } from '#lib/format.ts';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import type { Change, Sides } from './tree.ts';

  const { change, sides }: { change: Change; sides: Sides } = $props();
  const isPicture = $derived(PICTURE.test(change.path));
  const patch = new Resource(async () =>
    change.type !== 'file' || isPicture
      ? ''
      : ((await sides.diffAt(change.path)).find(({ kind }) => kind === change.kind)?.patch ?? ''),
  );
  const versions = $derived([
    ...(change.kind === 'added'
      ? []
      : [{ title: $t('diff.before'), path: change.from ?? change.path, source: sides.before }]),
    ...(change.kind === 'deleted' ? [] : [{ title: $t('diff.after'), path: change.path, source: sides.after }]),
  ]);
</script>

{#if change.mode}<p class="note warn">
    {$t('change.mode', { values: { from: change.mode.from.toString(8), to: change.mode.to.toString(8) } })}
  </p>{/if}
{#if change.type === 'file' && !change.stays}<small>{$format.bytes(change.size)}</small>{/if}
{#if change.stays}<p class="note">{$t('change.stays_why')}</p>
{:else if change.type === 'directory'}<p class="note">
    {$t(change.kind === 'renamed' ? 'change.folder_moves' : 'change.folder')}
  </p>
{:else if change.type === 'symlink'}<p class="note warn">{$t('change.link')} <Text text={change.target ?? ''} /></p>
{:else}
  <Load of={patch}>
    {#snippet children(text)}
      {#if text}<Diff patch={text} />
      {:else if change.same_bytes}<p class="note">{$t('change.same')}</p>
        {#if isPicture}<Versions versions={versions.slice(-1)} />{/if}
      {:else}
        {#if !isPicture}<p class="note">{$t('diff.none')}</p>{/if}
        <Versions {versions} />
      {/if}
    {/snippet}
  </Load>
{/if}
