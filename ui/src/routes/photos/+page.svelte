<script lang="ts" module>
  import type { Place } from '#lib/photos/library.svelte.ts';

  /** For coming Back. */
  let leftAt: Place | undefined;
</script>

<script lang="ts">
  import { afterNavigate, beforeNavigate, goto } from '$app/navigation';
  import { page } from '$app/state';
  import { tick, untrack } from 'svelte';
  import CircleCheckIcon from '@lucide/svelte/icons/circle-check';
  import CopyIcon from '@lucide/svelte/icons/copy';
  import DownloadIcon from '@lucide/svelte/icons/download';
  import FolderInputIcon from '@lucide/svelte/icons/folder-input';
  import ImagesIcon from '@lucide/svelte/icons/images';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import XIcon from '@lucide/svelte/icons/x';
  import { t } from 'svelte-i18n';
  import { MAIN } from '#lib/api.ts';
  import { attempt } from '#lib/dialogs.svelte.ts';
  import { edits } from '#lib/edits.svelte.ts';
  import { Selection } from '#lib/files/selection.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Library, type Photo } from '#lib/photos/library.svelte.ts';
  import { thumbnailUrl } from '#lib/photos/thumbnails.ts';
  import Timeline from '#lib/photos/Timeline.svelte';
  import BackUpPhotos from '#lib/uploads/BackUpPhotos.svelte';

  const POLL_MS = { idle: 4000, busy: 700 };
  const LINGER_MS = 300;
  const ACTIONS = [
    { name: 'download', icon: DownloadIcon },
    { name: 'move', icon: FolderInputIcon },
    { name: 'copy', icon: CopyIcon },
    { name: 'remove', icon: TrashIcon },
  ] as const;

  const library = new Library();
  const selection = new Selection(async (start, end) => (await library.between(start, end)).map(({ path }) => path));
  let timeline = $state<ReturnType<typeof Timeline>>();
  let start = $state.raw<Place>();
  let isChoosing = $state(false);
  let viewed = $state.raw<Photo>();
  const selecting = $derived(isChoosing || selection.size > 0);
  const isViewing = $derived(!!page.state.viewingPhoto);
  const position = $derived(viewed ? library.find(viewed) : 0);
  const summary = $derived.by(() => {
    const { count, undated } = library;
    const parts = [count && $t('photos.count', { values: { count } })];
    return [...parts, undated && $t('photos.adding', { values: { count: undated } })].filter(Boolean).join(' · ');
  });

  // Others add photos too: an agent, a share, another phone.
  $effect(() => {
    void edits.count;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isOver = false;
    async function poll(): Promise<void> {
      if (!document.hidden || !library.days) await library.refresh();
      if (!isOver) timer = setTimeout(() => void poll(), library.undated ? POLL_MS.busy : POLL_MS.idle);
    }
    void untrack(poll);
    return () => ((isOver = true), clearTimeout(timer));
  });
  $effect(() => {
    void library.days;
    selection.unanchor();
  });
  // The viewer gives the focus back to the tile that opened it, and then it goes on to the one that was last seen.
  $effect(() => {
    if (isViewing) return () => setTimeout(() => requestAnimationFrame(() => void timeline?.focus(position)));
  });
  // Whoever stays on a photo for a moment finds the next one ready.
  $effect(() => {
    const next = isViewing ? library.at(position + 1) : undefined;
    if (next?.kind !== 'photo') return undefined;
    const timer = setTimeout(() => (new Image().src = thumbnailUrl(next.path, MAIN, 'large', next.sha256)), LINGER_MS);
    return () => clearTimeout(timer);
  });
  beforeNavigate(() => (leftAt = timeline?.place()));
  afterNavigate(({ type }) => type === 'popstate' && (start = leftAt));

  function open(photo: Photo): void {
    viewed = photo;
    void goto('#/photos', { shallow: true, state: { viewingPhoto: true } });
  }

  function step(by: number): (() => void) | undefined {
    const to = position + by;
    if (to < 0 || to >= library.count) return undefined;
    return () => void attempt(async () => (viewed = (await library.between(to, to + 1))[0] ?? viewed));
  }

  function finish(): void {
    isChoosing = false;
    selection.clear();
    void tick().then(() => document.activeElement === document.body && timeline?.refocus());
  }

  async function act(name: (typeof ACTIONS)[number]['name']): Promise<void> {
    const [actions, paths] = await Promise.all([import('#lib/files/actions.ts'), selection.paths()]);
    await actions[name](paths);
    finish();
  }

  function press(event: KeyboardEvent): void {
    if (document.querySelector('dialog') || event.target instanceof HTMLInputElement) return;
    if (event.key === 'Escape' && selecting) finish();
    else if (event.key === 'Delete' && selection.size > 0) void attempt(() => act('remove'));
    else if (event.key === 'a' && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      void attempt(() => selection.all(library.count));
    }
  }
</script>

<svelte:window onkeydown={press} />

<div class={['photos stack', { railed: library.days?.[0]?.day.slice(0, 7) !== library.days?.at(-1)?.day.slice(0, 7) }]}>
  <Heading title={$t('nav.photos')} text={summary}>
    {#if library.count > 0}
      {const label = $derived($t(selecting ? 'cancel' : 'photos.select'))}
      <Button {label} onclick={() => (selecting ? finish() : (isChoosing = true))}>
        {#if selecting}<XIcon size={18} />{:else}<CircleCheckIcon size={18} />{/if}<span class="word">{label}</span>
      </Button>
    {/if}
    <BackUpPhotos />
  </Heading>

  <Load of={{ value: library.days, error: library.error, reload: () => library.refresh() }}>
    {#if library.count > 0}
      <Timeline bind:this={timeline} {library} {selection} {selecting} {start} onopen={open} />
    {:else if library.undated > 0}
      <div class="card"><Empty icon={ImagesIcon} title={$t('photos.coming')} text={$t('photos.coming_help')} /></div>
    {:else}
      <div class="card"><Empty icon={ImagesIcon} title={$t('photos.none')} text={$t('photos.none_help')} /></div>
    {/if}
  </Load>

  {#if selecting}
    <div class="actions" role="group" aria-label={$t('photos.selection')}>
      <Button kind="icon" label={$t('photos.select_none')} onclick={finish}><XIcon /></Button>
      <strong class="grow" role="status">{$t('photos.selected', { values: { count: selection.size } })}</strong>
      {#each ACTIONS as { name, icon: Icon } (name)}
        <Button
          kind={name === 'remove' ? 'danger' : undefined}
          label={$t(`photos.action.${name}`)}
          disabled={selection.size === 0}
          onclick={() => act(name)}
        >
          <Icon size={18} /><span class="word">{$t(`photos.action.${name}`)}</span>
        </Button>
      {/each}
    </div>
  {/if}
</div>

{#if isViewing && viewed}
  {#await import('#lib/previews/Viewer.svelte') then { default: Viewer }}
    <Viewer path={viewed.path} source={MAIN} onclose={() => history.back()} onprevious={step(-1)} onnext={step(1)} />
  {/await}
{/if}

<style>
  :global(main:has(> .photos)) {
    max-width: 110rem;
  }
  .photos {
    --rail: clamp(2.1rem, 5vw, 3rem);
  }
  .railed {
    padding-right: clamp(1.25rem, 2.1rem - 1vw, 1.75rem);
  }
  .photos:has(> .actions) {
    padding-bottom: 4rem;
  }
  /* Were it sticky, each focus on it would scroll the timeline, to bring it clear of the screen's edge. */
  .actions {
    position: fixed;
    z-index: 1;
    inset-inline: 15rem 0;
    flex-wrap: nowrap;
    justify-self: center;
    width: fit-content;
    margin-inline: auto;
  }
  strong {
    padding-right: 0.5rem;
    line-height: 1.15;
  }
  @media (width < 68rem) {
    .word {
      display: none;
    }
    .actions {
      gap: 0.2rem;
      padding: 0.4rem;
    }
    .actions > :global(.button) {
      flex: none;
      width: 2.5rem;
      padding: 0;
      border-color: transparent;
    }
  }
  @media (width < 50rem) {
    .actions {
      inset-inline: 0.75rem;
      justify-self: stretch;
      width: auto;
    }
    strong {
      padding: 0;
      font-size: 0.85rem;
    }
  }
</style>
