<script lang="ts">
  import ZoomInIcon from '@lucide/svelte/icons/zoom-in';
  import ZoomOutIcon from '@lucide/svelte/icons/zoom-out';
  import { tick } from 'svelte';
  import { t } from 'svelte-i18n';
  import { nameOf, visible } from '#lib/format.ts';
  import { thumbnailUrl } from '#lib/photos/thumbnails.ts';
  import { mediaUrl } from './addresses.ts';
  import NoPreview from './NoPreview.svelte';
  import type { Shown } from './shapes.ts';

  const DRAG_PIXELS = 5;
  const SLOW_BYTES = 200_000;

  const shown: Shown = $props();
  const { path, source, preview, full } = $derived(shown);
  const whole = $derived(mediaUrl(path, source, { version: preview.sha256 }));
  /** The screen-sized picture is enough until it is looked at closely, unless it moves or the box made none. */
  let isWhole = $derived(preview.animated ?? false);
  let hasFailed = $state(false);
  let isLoaded = $state(false);
  let isFetching = $state(false);
  let zoomedWidth = $state<number>();
  let frame = $state<HTMLElement>();
  let image = $state<HTMLImageElement>();
  let dragged = 0;
  /** The browser usually has the grid's small picture already. */
  const standIn = $derived(
    full && !isLoaded && preview.size > SLOW_BYTES ? thumbnailUrl(path, source, 'small', preview.sha256) : undefined,
  );

  async function fetchWhole(): Promise<void> {
    if (isWhole || isFetching) return;
    isFetching = true;
    const loader = Object.assign(new Image(), { src: whole });
    // Where it cannot be had, the smaller one is magnified.
    isWhole = await loader.decode().then(
      () => true,
      () => false,
    );
    await tick();
    await image?.decode().catch(() => undefined);
    isFetching = false;
  }

  /** What was under the pointer stays there. */
  async function zoom(at?: MouseEvent): Promise<void> {
    if (zoomedWidth) return void (zoomedWidth = undefined);
    await fetchWhole();
    if (!image || !frame) return;
    const [fitted, room] = [image.getBoundingClientRect(), frame.getBoundingClientRect()];
    const [x, y] = at ? [at.clientX, at.clientY] : [room.x + room.width / 2, room.y + room.height / 2];
    zoomedWidth = Math.max(image.naturalWidth, 2 * fitted.width);
    const scale = zoomedWidth / fitted.width;
    await tick();
    frame.scrollTo((x - fitted.x) * scale - (x - room.x), (y - fitted.y) * scale - (y - room.y));
    frame.focus();
  }

  function pan({ pointerType, buttons, movementX, movementY }: PointerEvent): void {
    if (pointerType !== 'mouse' || buttons !== 1) return;
    dragged += Math.abs(movementX) + Math.abs(movementY);
    frame?.scrollBy(-movementX, -movementY);
  }

  $effect(() => {
    const pinched = (): unknown => full && (visualViewport?.scale ?? 1) > 1.2 && fetchWhole();
    visualViewport?.addEventListener('resize', pinched);
    return () => visualViewport?.removeEventListener('resize', pinched);
  });
</script>

{#if hasFailed}<NoPreview {...shown} problem="picture_undrawable" />
{:else}
  <!-- The button below does the same from the keyboard, and the arrows move what is magnified. -->
  <!-- svelte-ignore a11y_no_noninteractive_tabindex, a11y_no_static_element_interactions -->
  <div
    class={['frame', { full, zoomed: zoomedWidth }]}
    tabindex={zoomedWidth ? 0 : undefined}
    aria-busy={!isLoaded || isFetching}
    style:background-image={standIn && `url("${standIn}")`}
    onpointerdown={() => (dragged = 0)}
    onpointermove={pan}
    bind:this={frame}
  >
    <!-- svelte-ignore a11y_click_events_have_key_events, a11y_no_noninteractive_element_interactions -->
    <img
      src={isWhole ? whole : thumbnailUrl(path, source, 'large', preview.sha256)}
      alt={visible(nameOf(path))}
      draggable="false"
      style:width={zoomedWidth && `${zoomedWidth}px`}
      onload={() => (isLoaded = true)}
      onerror={() => (isWhole ? (hasFailed = true) : (isWhole = true))}
      onclick={(event) => full && dragged < DRAG_PIXELS && zoom(event)}
      bind:this={image}
    />
    {#if !isLoaded}<div class="waiting" role="status"><span class="unseen">{$t('loading')}</span></div>{/if}
  </div>
  {#if full && isLoaded}
    {const label = $derived($t(zoomedWidth ? 'preview.fit' : 'preview.zoom'))}
    <button
      type="button"
      class="button icon"
      aria-label={label}
      title={label}
      aria-busy={isFetching}
      onclick={() => zoom()}
    >
      {#if zoomedWidth}<ZoomOutIcon />{:else}<ZoomInIcon />{/if}
    </button>
  {/if}
{/if}

<style>
  .frame {
    position: relative;
    display: flex;
    min-height: 4.5rem;
    outline-offset: -3px;
  }
  img {
    max-height: 70vh;
    margin: auto;
    border-radius: 0.7rem;
    object-fit: contain;
    user-select: none;
  }
  .full {
    flex: 1;
    overflow: hidden;
    background: center / contain no-repeat;
    container-type: size;
  }
  .full img {
    max-height: 100cqh;
    border-radius: 0;
    cursor: zoom-in;
  }
  .zoomed {
    overflow: auto;
    overscroll-behavior: none;
  }
  .zoomed img {
    flex: none;
    max-width: none;
    max-height: none;
    cursor: grab;
  }
  [aria-busy='true'],
  [aria-busy='true'] img {
    cursor: progress;
  }
  .waiting {
    position: absolute;
    inset: 0;
    width: 2.25rem;
    height: 2.25rem;
    margin: auto;
    border: 3px solid var(--line);
    border-top-color: var(--accent);
    border-radius: 50%;
    animation: turn 1s linear infinite;
  }
  @keyframes turn {
    to {
      rotate: 1turn;
    }
  }
  @media (prefers-reduced-motion) {
    .waiting {
      animation: none;
    }
  }
  .button.icon {
    position: absolute;
    right: 1.25rem;
    bottom: 1.25rem;
    border-color: var(--line);
    background: var(--card);
    color: var(--ink);
  }
  button[aria-busy='true'] {
    opacity: 0.6;
  }
</style>
