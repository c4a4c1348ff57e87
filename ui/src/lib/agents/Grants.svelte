<script lang="ts">
  import FolderIcon from '@lucide/svelte/icons/folder';
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';
  import { abilityOf } from './terms.ts';

  const { grants }: { grants: { path: string; actions: string[] }[] } = $props();
</script>

<ul class="stack tight">
  {#each grants as { path, actions }, at (at)}
    <li class="row">
      <FolderIcon size={18} class="soft" /><span class="grow">
        <Text text={path === '/' ? $t('picker.everything') : path} />
      </span><span class="tag">{$t(`ability.${abilityOf(actions)}`)}</span>
    </li>
  {/each}
</ul>
