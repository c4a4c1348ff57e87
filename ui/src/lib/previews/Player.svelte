<script lang="ts">
  import MusicIcon from '@lucide/svelte/icons/music';
  import { t } from 'svelte-i18n';
  import { nameOf, visible } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import { mediaUrl } from './addresses.ts';
  import NoPreview from './NoPreview.svelte';
  import type { Shown } from './shapes.ts';

  const shown: Shown = $props();
  const { path, source, preview, full } = $derived(shown);
  let player = $state<HTMLMediaElement>();
  let failure = $state<number>();
  let hasPicture = $state(true);
  const shared = $derived({
    src: mediaUrl(path, source, { version: preview.sha256 }),
    controls: true,
    preload: 'metadata' as const,
    'aria-label': visible(nameOf(path)),
    onerror: () => (failure = player?.error?.code),
  });

  /** A player that is only taken off the page keeps its connection, and a browser has six. */
  function release(element: HTMLMediaElement): () => void {
    return () => {
      element.removeAttribute('src');
      element.load();
    };
  }
</script>

{#if failure === MediaError.MEDIA_ERR_NETWORK}
  <div class="note bad wrap" role="alert">
    <p class="grow">{$t('error.offline')}</p>
    <Button onclick={() => (failure = undefined)}>{$t('retry')}</Button>
  </div>
{:else if failure}<NoPreview {...shown} problem="media_unplayable" />
{:else if preview.kind === 'audio'}
  <div class="stack sound">
    <span class="badge accent"><MusicIcon size={40} /></span>
    <audio {...shared} bind:this={player} {@attach release}></audio>
  </div>
{:else}
  {#if !hasPicture}<p class={['note', 'warn', { full }]}>{$t('preview.only_sound')}</p>{/if}
  <video
    class={{ full }}
    playsinline
    {...shared}
    onloadedmetadata={({ currentTarget }) => (hasPicture = currentTarget.videoWidth > 0)}
    bind:this={player}
    {@attach release}
  ></video>
{/if}

<style>
  .sound {
    justify-items: center;
    padding-block: 1rem;
  }
  .badge {
    width: 7rem;
    height: 7rem;
    border-radius: 1.6rem;
  }
  audio {
    width: min(100%, 32rem);
  }
  video {
    width: 100%;
    max-height: 70vh;
    border-radius: 0.7rem;
    background: #000;
  }
  video.full {
    flex: 1;
    min-height: 0;
    max-height: none;
    border-radius: 0;
    outline-offset: -3px;
  }
  .note.full,
  [role='alert'] {
    margin: 0.5rem;
  }
</style>
