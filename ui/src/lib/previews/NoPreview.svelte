<script lang="ts">
  import DownloadIcon from '@lucide/svelte/icons/download';
  import FileIcon from '@lucide/svelte/icons/file-question-mark';
  import LockIcon from '@lucide/svelte/icons/lock';
  import { t } from 'svelte-i18n';
  import { downloadUrl } from '#lib/api.ts';
  import { format, nameOf } from '#lib/format.ts';
  import Empty from '#lib/parts/Empty.svelte';
  import type { Shown } from './shapes.ts';

  const { path, source, preview, problem = preview.problem }: Shown & { problem?: string } = $props();
</script>

<div class="stack tight">
  <Empty
    icon={problem === 'file_locked' ? LockIcon : FileIcon}
    title={$t('preview.none')}
    text={$t(`problem.${problem}`)}
  />
  <a class="button primary" download={nameOf(path)} href={downloadUrl(path, source)}>
    <DownloadIcon size={18} />{$t('preview.download', { values: { size: $format.bytes(preview.size) } })}
  </a>
</div>

<style>
  div {
    justify-items: center;
    margin-block: auto;
    padding: 0 1rem 1.75rem;
  }
  a {
    margin-top: -1rem;
  }
</style>
