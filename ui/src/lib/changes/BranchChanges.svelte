<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, MAIN, pages } from '#lib/api.ts';
  import Changes from '#lib/changes/Changes.svelte';
  import Totals from '#lib/changes/Totals.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';

  const { branch }: { branch: string } = $props();
  const changes = new Resource(async () =>
    (await pages('branches/diff', { branch, limit: 10_000 })).flatMap((page) => page.changes),
  );
  const sides = $derived({
    before: MAIN,
    after: { branch },
    diffAt: async (at: string) => (await call('branches/diff', { branch, at, patch: true })).changes,
  });
</script>

<Load of={changes}>
  {#snippet children(all)}
    {#if all.length}<Totals changes={all} />
      <Changes changes={all} {sides} />{:else}<p class="soft">{$t('branch.clean')}</p>{/if}
  {/snippet}
</Load>
