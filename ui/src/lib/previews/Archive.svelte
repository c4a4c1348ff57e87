<script lang="ts">
  import FileIcon from '@lucide/svelte/icons/file';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import LockIcon from '@lucide/svelte/icons/lock';
  import { t } from 'svelte-i18n';
  import { format, nameOf } from '#lib/format.ts';
  import Text from '#lib/parts/Text.svelte';
  import More from './More.svelte';
  import type { Shown } from './shapes.ts';

  const STEP = 200;

  const { preview, full }: Shown = $props();
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const members = $derived(
    (preview.members ?? [])
      .map((member) => ({ ...member, folder: member.name.replace(/\/?[^/]*$/, '') }))
      .sort((a, b) => compare(a.folder, b.folder) || compare(a.name, b.name)),
  );
  const size = $derived($format.bytes(members.reduce((sum, member) => sum + member.size, 0)));
  let count = $state(STEP);
</script>

<div class={full ? 'card' : 'stack tight'}>
  <p class="soft">
    {$t(preview.truncated ? 'preview.first_members' : 'preview.members', { values: { count: members.length, size } })}
  </p>
  <ul>
    {#each members.slice(0, count) as { name, folder, size, locked }, at (at)}
      {#if folder !== (members[at - 1]?.folder ?? '')}
        <li class="row folder"><FolderIcon size={18} /><Text text={folder} /></li>
      {/if}
      <li class={['row', { inside: folder }]}>
        {#if locked}<LockIcon size={18} role="img" aria-label={$t('preview.locked')} />{:else}<FileIcon
            size={18}
          />{/if}
        <span class="grow"><Text text={nameOf(name)} /></span>
        <small>{$format.bytes(size)}</small>
      </li>
    {/each}
  </ul>
  {#if count < members.length}<More onmore={() => (count += STEP)} />{/if}
</div>

<style>
  li {
    padding-block: 0.45rem;
    border-top: 1px solid var(--line);
    overflow-wrap: anywhere;
  }
  li :global(svg) {
    color: var(--soft);
  }
  .folder {
    font-weight: 600;
  }
  .folder :global(svg) {
    color: var(--accent);
  }
  .inside {
    padding-left: 1.75rem;
  }
  small {
    flex: none;
  }
</style>
