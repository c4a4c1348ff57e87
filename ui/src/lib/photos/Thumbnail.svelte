<!-- @component Fills its parent, which gives it a size. It is decoration: the name beside it says what it is. -->
<script lang="ts">
  import FileTextIcon from '@lucide/svelte/icons/file-text';
  import ImageIcon from '@lucide/svelte/icons/image';
  import PlayIcon from '@lucide/svelte/icons/play';
  import { MAIN, type Source } from '#lib/api.ts';
  import { hasThumbnail, PHOTO_NAME, thumbnailUrl, VIDEO_NAME } from '#lib/photos/thumbnails.ts';
  import { pictureTurns, type Load } from '#lib/photos/turns.ts';

  interface Props {
    path: string;
    source?: Source;
    /** The file's SHA-256, with which the browser keeps the picture. */
    hash?: string | null;
    /** Screen-sized, and shown whole. */
    large?: boolean;
  }

  const { path, source = MAIN, hash, large = false }: Props = $props();
  const url = $derived(hasThumbnail(path) ? thumbnailUrl(path, source, large ? 'large' : 'small', hash) : undefined);
  const Icon = $derived(VIDEO_NAME.test(path) ? PlayIcon : PHOTO_NAME.test(path) ? ImageIcon : FileTextIcon);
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
</script>

<span class={['thumbnail', { large, page: !PHOTO_NAME.test(path) }]} aria-hidden="true">
  {#if url && failed !== url}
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
