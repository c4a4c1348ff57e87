<script lang="ts">
  import CircleAlertIcon from '@lucide/svelte/icons/circle-alert';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import { t } from 'svelte-i18n';
  import { type Gate } from '#lib/inbox.svelte.ts';

  const { gate }: { gate: Gate } = $props();
  const codes = $derived(gate.reason_codes.filter((code, at) => gate.reason_codes.indexOf(code) === at));
</script>

<ul class="stack tight">
  {#each codes as code (code)}
    <li class="row {['deletes', 'loses_content', 'reveals', 'scrambles'].includes(code) ? 'bad' : 'warn'}">
      {#if code === 'deletes'}<TrashIcon size={18} />{:else}<CircleAlertIcon size={18} />{/if}
      {$t(`reason.${code}`, {
        values: { count: gate.reason_counts[code] ?? 0, code: gate.code },
        default: code,
      })}
    </li>
  {:else}<li class="soft">{$t('reason.none')}</li>
  {/each}
</ul>

<style>
  li :global(svg) {
    color: var(--tone);
  }
</style>
