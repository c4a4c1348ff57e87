<script lang="ts">
  import DownloadIcon from '@lucide/svelte/icons/download';
  import { t } from 'svelte-i18n';
  import { downloadUrl, type Source } from '#lib/api.ts';
  import Preview from '#lib/previews/Preview.svelte';
  import { nameOf, PICTURE } from '#lib/format.ts';

  const { versions }: { versions: { title: string; path: string; source: Source }[] } = $props();
</script>

<div class={['columns', { narrow: versions.every(({ path }) => PICTURE.test(path)) }]}>
  {#each versions as { title, path, source } (title)}
    <div class="stack tight">
      <div class="row">
        <strong class="grow">{title}</strong>
        <a
          class="button icon"
          download={nameOf(path)}
          href={downloadUrl(path, source)}
          aria-label={$t('download')}
          title={$t('download')}
        >
          <DownloadIcon size={18} />
        </a>
      </div>
      <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
      <div class="stack window" tabindex="0" role="group" aria-label={title}><Preview {path} {source} /></div>
    </div>
  {/each}
</div>

<style>
  .window {
    --preview-height: 25rem;
    max-height: 26rem;
    overflow-y: auto;
  }
  .window :global(img) {
    max-height: 25rem;
  }
</style>
