<!-- What main knows of a path besides its contents. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import { edits } from '#lib/edits.svelte.ts';
  import LabelEditor from './LabelEditor.svelte';
  import type { Entry } from './listing.svelte.ts';
  import Story from './Story.svelte';

  const { entry }: { entry: Entry } = $props();
  const { path, type, sha256 } = $derived(entry);
</script>

<div class="columns">
  <section class="card">
    <h2>{$t('story.title')}</h2>
    {#key sha256}<Story {path} hasVersions={type !== 'directory'} />{/key}
  </section>
  <section class="card">
    <h2>{$t('labels')}</h2>
    <LabelEditor {path} onchange={() => edits.count++} />
  </section>
</div>

<style>
  .columns {
    align-items: start;
  }
</style>
