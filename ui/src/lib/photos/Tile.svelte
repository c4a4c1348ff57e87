<script lang="ts">
  import { t } from 'svelte-i18n';
  import { longPress } from '#lib/files/long-press.ts';
  import { nameOf, visible } from '#lib/format.ts';
  import { dates } from './dates.ts';
  import type { Photo } from './library.svelte.ts';
  import Thumbnail from './Thumbnail.svelte';
  import Tick from './Tick.svelte';

  interface Props {
    index: number;
    /** Undefined while it is on its way. */
    photo: Photo | undefined;
    ticked: boolean;
    selecting: boolean;
    /** The one tile that Tab stops at. */
    current: boolean;
    onopen: (photo: Photo) => void;
    ontick: (photo: Photo, isRange: boolean) => void;
    onkeydown: (event: KeyboardEvent) => void;
    onfocus: () => void;
  }

  const { index, photo, ticked, selecting, current, onopen, ontick, onkeydown, onfocus }: Props = $props();
  const name = $derived(visible(nameOf(photo?.path ?? '')));
  const tabindex = $derived(current ? 0 : -1);

  function click({ shiftKey, ctrlKey, metaKey, detail }: MouseEvent): void {
    const isByKey = detail === 0;
    if (!photo) return;
    if (!isByKey && (selecting || shiftKey || ctrlKey || metaKey)) ontick(photo, shiftKey);
    else onopen(photo);
  }
</script>

<div class={['tile', { ticked }]}>
  <button
    type="button"
    class="plain"
    data-index={index}
    aria-label={photo
      ? $t(`photos.tile.${photo.kind}`, { values: { name, when: $dates.moment(photo.taken) } })
      : $t('loading')}
    {tabindex}
    {onkeydown}
    {onfocus}
    onkeyup={(event) => event.key === ' ' && event.preventDefault()}
    onclick={click}
    {@attach longPress(() => photo && ontick(photo, false))}
  >
    {#if photo}<Thumbnail path={photo.path} hash={photo.sha256} seconds={photo.duration} />{/if}
  </button>
  {#if photo}
    <Tick
      label={$t('photos.select_one', { values: { name } })}
      checked={ticked}
      shown={selecting}
      {tabindex}
      onclick={({ shiftKey }) => ontick(photo, shiftKey)}
    />
  {/if}
</div>

<style>
  .tile {
    position: relative;
    border-radius: 0.45rem;
    background: var(--sunken);
    user-select: none;
    -webkit-touch-callout: none;
  }
  button {
    position: absolute;
    inset: 0;
    width: 100%;
    height: 100%;
    border-radius: inherit;
  }
  button:focus-visible {
    z-index: 1;
    outline-offset: 0;
  }
  button > :global(*) {
    pointer-events: none;
  }
  .ticked {
    background: var(--accent-wash);
  }
  .ticked button > :global(*) {
    scale: 0.84;
  }
  .tile > :global(.tick) {
    position: absolute;
    z-index: 1;
    top: 0;
    left: 0;
  }
  .tile:is(:hover, :has(:focus-visible)) {
    --near: 1;
  }
</style>
