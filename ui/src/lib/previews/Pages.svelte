<!-- A PDF or a fax. The box draws each page as it comes near the screen. -->
<script lang="ts">
  import ZoomInIcon from '@lucide/svelte/icons/zoom-in';
  import ZoomOutIcon from '@lucide/svelte/icons/zoom-out';
  import { tick } from 'svelte';
  import { SvelteSet } from 'svelte/reactivity';
  import { t } from 'svelte-i18n';
  import Button from '#lib/parts/Button.svelte';
  import { mediaUrl } from './addresses.ts';
  import type { Shown } from './shapes.ts';

  /** Few, so that a window that is resized does not have every page drawn again. */
  const WIDTHS = [800, 1200, 1800, 2600];
  const ZOOMS = [1, 1.5, 2.25];

  const { path, source, preview, full }: Shown = $props();
  const pages = $derived(preview.pages ?? []);
  const [near, drawn, failed] = [new SvelteSet<number>(), new SvelteSet<number>(), new SvelteSet<number>()];
  let frame = $state<HTMLElement>();
  let pageWidth = $state(0);
  let zoom = $state(0);
  let current = $state(1);
  const width = $derived(WIDTHS.find((each) => each >= pageWidth * Math.max(devicePixelRatio, 1.3)) ?? 2600);

  const numberOf = (page: Element): number => Number((page as HTMLElement).dataset.page);
  const pageAt = (number: number): Element | null | undefined => frame?.querySelector(`[data-page="${number}"]`);

  function watch(root: HTMLElement): () => void {
    const nearing = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) near[isIntersecting ? 'add' : 'delete'](numberOf(target));
      },
      { root, rootMargin: '100% 100%' },
    );
    const crossing = new IntersectionObserver(
      (entries) => {
        for (const { target, isIntersecting } of entries) if (isIntersecting) current = numberOf(target);
      },
      { root, rootMargin: '-15% 100% -84%' },
    );
    for (const page of root.querySelectorAll('[data-page]')) for (const each of [nearing, crossing]) each.observe(page);
    return () => [nearing, crossing].forEach((each) => each.disconnect());
  }

  /** A page that was scrolled past before it came gives up its turn. */
  function abandon(image: HTMLImageElement): () => void {
    return () => image.removeAttribute('src');
  }

  function turnTo(number: number): void {
    const page = pageAt(Math.min(Math.max(1, Math.round(number) || 1), pages.length));
    if (page && frame) frame.scrollTop += page.getBoundingClientRect().top - frame.getBoundingClientRect().top - 12;
  }

  async function magnify(by: number): Promise<void> {
    if (!frame) return;
    const share = frame.scrollTop / frame.scrollHeight;
    zoom = Math.min(Math.max(zoom + by, 0), ZOOMS.length - 1);
    await tick();
    frame.scrollTo((frame.scrollWidth - frame.clientWidth) / 2, share * frame.scrollHeight);
  }

  // So that Page Down and the space bar turn the pages at once.
  $effect(() => {
    if (full && document.activeElement?.contains(frame ?? null)) frame?.focus();
  });
</script>

<div class={['pages', { full }]}>
  <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
  <div class="frame" tabindex="0" role="group" aria-label={$t('preview.pages')} bind:this={frame} {@attach watch}>
    <div class="column" style:--zoom={ZOOMS[zoom]} bind:clientWidth={pageWidth}>
      {#each pages as size, at (at)}
        {const page = $derived(at + 1)}
        <div class="page" data-page={page} style:aspect-ratio="{size.width} / {size.height}">
          {#if failed.has(page)}
            <p>{$t('preview.page_failed', { values: { page } })}</p>
            <Button onclick={() => failed.delete(page)}>{$t('retry')}</Button>
          {:else if pageWidth && (near.has(page) || (drawn.has(page) && Math.abs(page - current) < 10))}
            <img
              src={mediaUrl(path, source, { page: String(page), width: String(width), version: preview.sha256 })}
              alt={$t('preview.page_of', { values: { page, count: pages.length } })}
              onload={() => drawn.add(page)}
              onerror={() => failed.add(page)}
              {@attach abandon}
            />
          {/if}
        </div>
      {/each}
    </div>
  </div>
  <div class="row bar">
    {#if pages.length > 1}
      <input
        type="number"
        min="1"
        max={pages.length}
        aria-label={$t('preview.page')}
        value={current}
        onchange={({ currentTarget }) => turnTo(currentTarget.valueAsNumber)}
      />
      <span class="soft">/ {pages.length}</span>
    {/if}
    <Button kind="icon" label={$t('preview.smaller')} onclick={() => magnify(-1)}><ZoomOutIcon size={20} /></Button>
    <Button kind="icon" label={$t('preview.larger')} onclick={() => magnify(1)}><ZoomInIcon size={20} /></Button>
  </div>
</div>

<style>
  .pages {
    position: relative;
    display: flex;
    flex-direction: column;
    max-height: min(80vh, var(--preview-height, 80vh));
  }
  .frame {
    padding: 0.75rem 0.75rem 4rem;
    overflow: auto;
    border-radius: 0.7rem;
    background: var(--sunken);
    outline-offset: -3px;
  }
  .full {
    flex: 1;
    min-height: 0;
    max-height: none;
  }
  .full .frame {
    flex: 1;
    border-radius: 0;
    outline: none;
    overscroll-behavior: none;
  }
  .column {
    display: grid;
    gap: 0.75rem;
    width: calc(min(100%, 52rem) * var(--zoom));
    margin-inline: auto;
  }
  .page {
    position: relative;
    display: grid;
    gap: 0.5rem;
    place-content: center;
    justify-items: center;
    background: #fff;
    box-shadow: 0 1px 4px #0003;
    color: #171a26;
  }
  img {
    position: absolute;
    width: 100%;
    height: 100%;
    color: transparent;
  }
  .bar {
    position: absolute;
    bottom: 0.75rem;
    gap: 0.25rem;
    align-self: center;
    padding: 0 0.35rem;
    border: 1px solid var(--line);
    border-radius: 1.5rem;
    background: var(--card);
    box-shadow: 0 2px 12px #0002;
    font-size: 0.9rem;
    white-space: nowrap;
  }
  .bar input {
    width: 3.4rem;
    min-height: 1.9rem;
    padding: 0 0.3rem;
    border-radius: 1rem;
    text-align: center;
    appearance: textfield;
  }
  input::-webkit-inner-spin-button {
    display: none;
  }
</style>
