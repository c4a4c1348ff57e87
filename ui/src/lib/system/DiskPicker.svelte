<script lang="ts">
  import { t } from 'svelte-i18n';
  import Text from '#lib/parts/Text.svelte';
  import { contentsOf, titleOf, type Disk } from '#lib/system/confirm.ts';

  let { disks, chosen = $bindable(), one = false }: { disks: Disk[]; chosen: Disk[]; one?: boolean } = $props();
  const isChosen = ({ name }: Disk): boolean => chosen.some((each) => each.name === name);

  function toggle(disk: Disk): void {
    chosen = one ? [disk] : disks.filter((each) => isChosen(each) !== (each === disk));
  }
</script>

<fieldset class="stack tight">
  <legend>{$t('disks')}</legend>
  {#each disks as disk (disk.name)}
    <label class="option">
      <input
        name="disks"
        type={one ? 'radio' : 'checkbox'}
        disabled={disk.unusable !== undefined}
        checked={isChosen(disk)}
        onchange={() => toggle(disk)}
      />
      <span>
        <strong><Text text={titleOf(disk)} /></strong>
        {#if disk.obstacle}<small>{$t('disks.unusable')} {$t(`disks.obstacle.${disk.obstacle}`)}</small>
        {:else if disk.contents.length}<br /><span class="tag bad">
            <Text text={$t('disks.holds', { values: { contents: contentsOf(disk) } })} />
          </span>
        {:else}<small>{$t('disks.blank')}</small>{/if}
      </span>
    </label>
  {:else}<p class="note">{$t('disks.none')}</p>{/each}
</fieldset>
