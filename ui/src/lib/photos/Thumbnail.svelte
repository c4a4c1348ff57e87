<!-- @component Fills its parent, which gives it a size. It is decoration: the name beside it says what it is. -->
<script lang="ts">
  import FileTextIcon from '@lucide/svelte/icons/file-text';
  import ImageIcon from '@lucide/svelte/icons/image';
  import PlayIcon from '@lucide/svelte/icons/play';
  import { MAIN, type Source } from '#lib/api.ts';
  import { clockOf } from '#lib/photos/dates.ts';
  import { frameOf, keptFrame, type Frame } from '#lib/photos/frames.ts';
  import { hasThumbnail, PHOTO_NAME, thumbnailUrl, VIDEO_NAME } from '#lib/photos/thumbnails.ts';
  import { pictureTurns, videoTurns, type Load } from '#lib/photos/turns.ts';
  import { mediaUrl } from '#lib/previews/addresses.ts';

  interface Props {
    path: string;
    source?: Source;
    /** The file's SHA-256, with which the browser keeps the picture. */
    hash?: string | null;
    /** Screen-sized, and shown whole. */
    large?: boolean;
    /** A video's length, where it is known already. */
    seconds?: number;
  }

  const { path, source = MAIN, hash, large = false, seconds }: Props = $props();
  const url = $derived(hasThumbnail(path) ? thumbnailUrl(path, source, large ? 'large' : 'small', hash) : undefined);
  const videoUrl = $derived(VIDEO_NAME.test(path) ? mediaUrl(path, source, hash ? { version: hash } : {}) : undefined);
  let frame: Frame | undefined = $derived(videoUrl ? keptFrame(hash) : undefined);
  const length = $derived(seconds ?? frame?.seconds);
  const Icon = $derived(PHOTO_NAME.test(path) ? ImageIcon : FileTextIcon);
  let shown = $state<string>();
  let failed = $state<string>();

  function picture(image: HTMLImageElement): () => void {
    const wanted = url ?? '';
    const load: Load = (done, signal) => {
      image.onload = () => ((shown = wanted), done());
      image.onerror = () => ((failed = wanted), done());
      image.src = wanted;
      // This ends the request, and the box then drops its work.
      signal.onabort = () => image.complete || image.removeAttribute('src');
    };
    return pictureTurns.add(image, load);
  }

  function film(element: Element): (() => void) | undefined {
    const [wanted, version] = [videoUrl ?? '', hash];
    if (keptFrame(version)) return undefined;
    return videoTurns.add(element, (done, signal) => {
      void frameOf(wanted, version, signal)
        .then((made) => signal.aborted || (frame = made))
        .finally(done);
    });
  }
</script>

<span class={['thumbnail', { large, page: /\.pdf$/i.test(path) }]} aria-hidden="true">
  {#if videoUrl}
    <span class="film" {@attach film}>
      {#if frame?.picture}<img class="shown" src={frame.picture} alt="" draggable="false" />{/if}
      <span class="play"><PlayIcon fill="currentColor" /></span>
      {#if length}<span class="length" data-length={clockOf(length)}></span>{/if}
    </span>
  {:else if url && failed !== url}
    <img alt="" decoding="async" draggable="false" class={{ shown: shown === url }} {@attach picture} />
  {:else}<Icon />{/if}
</span>

<style>
  .thumbnail {
    position: relative;
    display: grid;
    place-items: center;
    width: 100%;
    height: 100%;
    overflow: hidden;
    border-radius: inherit;
    background: var(--sunken);
    color: var(--soft);
  }
  .thumbnail > :global(svg) {
    width: clamp(1.1rem, 30%, 2.5rem);
    height: auto;
  }
  img {
    position: absolute;
    inset: 0;
    width: 100%;
    height: 100%;
    object-fit: cover;
    opacity: 0;
  }
  .film {
    position: absolute;
    inset: 0;
    display: grid;
    place-items: center;
    container-type: inline-size;
    background: linear-gradient(150deg, #3b4160, #1b1e2e);
    color: #fff;
  }
  .play,
  .length {
    position: relative;
    border-radius: 2rem;
    background: #000a;
  }
  .play {
    display: grid;
    place-items: center;
    width: clamp(1.4rem, 28cqw, 3rem);
    aspect-ratio: 1;
  }
  .play > :global(svg) {
    width: 45%;
    height: auto;
  }
  .length {
    position: absolute;
    inset: auto 0.3rem 0.3rem auto;
    padding: 0 0.45rem;
    font-size: 0.75rem;
    font-weight: 600;
    font-variant-numeric: tabular-nums;
  }
  /* As text, it would have to be in the name of whatever control holds the tile. */
  .length::before {
    content: attr(data-length);
  }
  @container (width < 5rem) {
    .length {
      display: none;
    }
  }
  .page img {
    object-position: top;
  }
  .large img {
    object-fit: contain;
    object-position: center;
  }
  .shown {
    opacity: 1;
  }
  @media not (prefers-reduced-motion) {
    .shown {
      transition: opacity 0.12s;
    }
  }
</style>
