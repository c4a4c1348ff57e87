<!-- A file as a person would see it. Each kind's viewer is fetched when a file of that kind is first shown. -->
<script lang="ts">
  import CodeIcon from '@lucide/svelte/icons/code';
  import PencilIcon from '@lucide/svelte/icons/pencil';
  import { untrack, type Component } from 'svelte';
  import { t } from 'svelte-i18n';
  import { call, type Source } from '#lib/api.ts';
  import { edits } from '#lib/edits.svelte.ts';
  import { valuesOf } from '#lib/problems.ts';
  import Load from '#lib/parts/Load.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { Draft } from './draft.ts';
  import NoPreview from './NoPreview.svelte';
  import Plain from './Plain.svelte';
  import type { Laid, Shown } from './shapes.ts';

  interface Props {
    path: string;
    source: Source;
    /** Offers to edit a text, where the box allows that. */
    editable?: boolean;
    full?: boolean;
  }

  const VIEWERS: Record<Laid['kind'], () => Promise<{ default: Component<Shown> }>> = {
    picture: () => import('./Picture.svelte'),
    video: () => import('./Player.svelte'),
    audio: () => import('./Player.svelte'),
    pages: () => import('./Pages.svelte'),
    sheets: () => import('./Sheets.svelte'),
    document: () => import('./Document.svelte'),
    mail: () => import('./Mail.svelte'),
    archive: () => import('./Archive.svelte'),
    text: () => Promise.resolve({ default: Plain }),
    none: () => Promise.resolve({ default: NoPreview }),
  };
  const EDGE_TO_EDGE = ['picture', 'video', 'pages'];

  const { editable = false, full = false, ...given }: Props = $props();
  // By their values, so that a caller's new but equal object loads nothing again.
  const path = $derived(given.path);
  const branch = $derived(given.source.branch);
  const commit = $derived(given.source.commit);
  const source = $derived({ branch, commit });

  const file = new Resource(async () => {
    const preview = await call('operator/files/preview', { path, branch, commit });
    return { preview, View: (await VIEWERS[preview.kind]()).default };
  });
  const draft = $derived(editable && branch === 'main' && !commit ? new Draft(path) : undefined);
  let showsSource = $derived(path === '');
  let editButton = $state<HTMLElement>();

  let seen = edits.count;
  $effect(() => {
    if (edits.count !== seen && !commit) untrack(() => void file.reload());
    seen = edits.count;
  });

  export function isEditing(): boolean {
    return draft?.value !== undefined;
  }

  /** Throws `Cancelled` if the person goes on. */
  export async function stopEditing(): Promise<void> {
    await draft?.giveUp();
  }

  function edit({ text = '', sha256 }: Laid): void {
    if (draft) draft.value = { text, sha256, isChanged: false };
  }
</script>

{#if draft?.value}
  <div class={['stack', 'editing', { full }]}>
    {#await import('./Editor.svelte') then { default: Editor }}
      {#key draft}<Editor
          {draft}
          {full}
          current={file.value?.preview}
          onreload={() => file.reload()}
          ondone={() => editButton?.focus()}
        />{/key}
    {:catch error}<div class="note bad" role="alert"><Problem {error} /></div>{/await}
  </div>
{:else}
  <div class={['stack', 'tight', file.value?.preview.kind ?? 'loading', { full }]}>
    <Load of={file}>
      {#snippet children({ preview, View })}
        {const { kind, text, problem, bytes, truncated } = $derived(preview)}
        {const mayEdit = $derived(draft && preview.writable && text !== undefined)}
        {const hasSource = $derived(text !== undefined && kind !== 'text')}
        {#if mayEdit || hasSource}
          <div class="wrap tools">
            {#if mayEdit && problem}
              <small>{$t(`problem.${problem}`, { values: $valuesOf({ bytes }) })}</small>
            {/if}
            {#if hasSource}
              <button
                type="button"
                class="button"
                aria-pressed={showsSource}
                onclick={() => (showsSource = !showsSource)}
              >
                <CodeIcon size={18} />{$t('preview.source')}
              </button>
            {/if}
            {#if mayEdit && !problem}
              <button type="button" class="button" onclick={() => edit(preview)} bind:this={editButton}>
                <PencilIcon size={18} />{$t('edit')}
              </button>
            {/if}
          </div>
        {/if}
        {#key preview.sha256}
          {#if hasSource && showsSource}<Plain {path} {source} {preview} {full} />
          {:else}<View {path} {source} {preview} {full} />{/if}
        {/key}
        {#if truncated}<p class={['note', { apart: EDGE_TO_EDGE.includes(kind) }]}>{$t('preview.truncated')}</p>{/if}
      {/snippet}
    </Load>
  </div>
{/if}

<style>
  .tools {
    justify-content: end;
  }
  [aria-pressed='true'] {
    border-color: var(--accent);
    background: var(--accent-wash);
  }
  .full {
    flex: none;
    width: 100%;
    max-width: calc(52rem + 2 * var(--margin, 0.75rem));
    margin-inline: auto;
    padding: 0.75rem var(--margin, 0.75rem) 1.5rem;
  }
  .full:is(.none, .audio, .loading) {
    margin-block: auto;
  }
  .full.loading :global(.waiting) {
    width: 2.25rem;
    height: 2.25rem;
    margin: auto;
    border-radius: 50%;
  }
  .full:is(.picture, .video, .pages, .sheets, .editing) {
    display: flex;
    flex: 1;
    flex-direction: column;
    min-height: 0;
  }
  .full:is(.picture, .video, .pages, .sheets) {
    max-width: none;
  }
  .full:is(.picture, .video, .pages) {
    padding: 0;
  }
  .full:is(.sheets, .editing) {
    padding-bottom: 0.75rem;
  }
  .full .apart {
    margin: 0 0.75rem 0.75rem;
  }
</style>
