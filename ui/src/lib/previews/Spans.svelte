<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Source } from '#lib/api.ts';
  import { nameOf } from '#lib/format.ts';
  import { thumbnailUrl } from '#lib/photos/thumbnails.ts';
  import { pageUrl } from './addresses.ts';
  import { legible } from './legible.ts';
  import type { Span } from './shapes.ts';

  const { spans, source }: { spans: Span[]; source: Source } = $props();

  /** A link's words may name another address than its own, so that one shows on pointing at it. */
  function linkOf({ href, path }: Span): Record<string, string> | undefined {
    if (href && /^(https?|mailto):/.test(href))
      return { href, title: href, target: '_blank', rel: 'noopener noreferrer' };
    return path ? { href: pageUrl(path, source) } : undefined;
  }
</script>

{#snippet words({ text, bold, italic, struck, code, picture, note, by }: Span)}
  {#if picture}<img src={thumbnailUrl(picture, source, 'large')} alt={text || nameOf(picture)} loading="lazy" />
  {:else if note === 'inserted'}<ins title={by}>{text}</ins>
  {:else if note === 'deleted' || struck}<del title={by}>{text}</del>
  {:else if note}<span class="aside"><b>{by ?? $t(`preview.note.${note}`)}:</b> {text}</span>
  {:else if code}<code>{text}</code>
  {:else if bold}<strong class={{ italic }}>{text}</strong>
  {:else if italic}<em>{text}</em>
  {:else}{text}{/if}
{/snippet}

{#each spans as span, at (at)}
  {const shown = $derived({ ...span, text: legible(span.text), by: span.by && legible(span.by) })}
  {const link = $derived(linkOf(span))}
  {#if link}<a {...link}>{@render words(shown)}</a>{:else}{@render words(shown)}{/if}
{/each}

<style>
  .italic {
    font-style: italic;
  }
  img {
    border-radius: 0.5rem;
    vertical-align: middle;
  }
  code {
    padding: 0.1em 0.35em;
    border-radius: 0.35rem;
    background: var(--sunken);
    font-size: 0.875em;
  }
  ins {
    color: var(--good);
  }
  del {
    color: var(--soft);
  }
  .aside {
    padding: 0.1em 0.45em;
    border-radius: 0.4rem;
    background: var(--sunken);
    color: var(--soft);
    font-size: 0.875rem;
    font-weight: 400;
    box-decoration-break: clone;
  }
  b {
    font-weight: 600;
  }
</style>
