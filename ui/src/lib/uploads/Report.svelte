<!-- One upload in the tray. -->
<script lang="ts">
  import { tick } from 'svelte';
  import { t } from 'svelte-i18n';
  import { filesUrl, format, nameOf } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { tray } from './tray.svelte.ts';
  import type { Upload } from './upload.svelte.ts';

  const { upload }: { upload: Upload } = $props();
  const { phase, tally, flight, compared, error, folder, isBackup, hasEnded, isCounted, sentBytes } = $derived(upload);
  const isHeld = $derived(phase === 'waiting' || phase === 'failed');
  const place = $derived(folder === '/' ? $t('files.top') : folder);
  const outcome = $derived.by(() => {
    const { sent, present, left, folders } = tally;
    const say = (key: string, count: number): string => (count ? $t(key, { values: { count } }) : '');
    const stored = say(isBackup ? 'upload.backed_up' : 'upload.sent', sent) || say('upload.folders', folders);
    if (!isCounted) return '';
    const nothing = $t(isBackup && phase === 'done' ? 'upload.nothing_new' : 'upload.nothing');
    return [stored || nothing, say('upload.present', present), say('upload.left', left)].join(' ');
  });
  let shown = $state(4);
  let row = $state<HTMLElement>();

  /** The button that was pressed goes, and would take the focus with it. */
  async function press(action: () => void): Promise<void> {
    action();
    await tick();
    (row?.isConnected ? row : document.querySelector('main'))?.focus({ preventScroll: true });
  }
</script>

<li class="stack tight" tabindex="-1" bind:this={row}>
  <div class="row">
    <div class="grow">
      <p role="status">
        {#if phase === 'cancelled'}{$t('upload.phase.cancelled')}{/if}
        {hasEnded ? outcome : $t(`upload.phase.${phase}`, { values: { count: tally.files } })}
      </p>
      <small>{$t('upload.into')} <a href={filesUrl(folder)}><Text text={place} /></a></small>
    </div>
    {#if !hasEnded && !isHeld}
      <button type="button" class="link" disabled={phase === 'cancelling'} onclick={() => press(() => upload.cancel())}>
        {$t('cancel')}
      </button>
    {:else if hasEnded && tray.uploads.length > 1}
      <button type="button" class="link" onclick={() => press(() => tray.remove(upload))}>
        {$t('upload.dismiss')}
      </button>
    {/if}
  </div>

  {#if compared}
    <progress aria-label={$t('upload.progress')} value={compared.done} max={compared.total}></progress>
    <small>{$t('upload.compared', { values: compared })}</small>
  {:else if phase === 'checking'}<progress aria-label={$t('upload.progress')}></progress>
  {:else if phase === 'sending' || (isHeld && sentBytes > 0)}
    <progress aria-label={$t('upload.progress')} value={sentBytes} max={tally.bytes || 1}></progress>
    {const values = $derived({
      done: tally.sent + (flight?.files ?? 0),
      total: tally.files,
      sent: $format.bytes(sentBytes),
      size: $format.bytes(tally.bytes),
    })}
    <div class="row figures">
      <small class="grow name">
        {#if flight}<Text text={nameOf(flight.item.path)} />{/if}
      </small>
      <small>{$t(tally.files > 1 ? 'upload.figures' : 'upload.bytes', { values })}</small>
    </div>
  {/if}

  {#if isHeld}
    <div class={['note', phase === 'failed' ? 'bad' : 'warn']} role="alert">
      <Problem {error} />
      {#if phase === 'waiting'}{$t('upload.goes_on')}{/if}
    </div>
    <div class="wrap">
      <Button onclick={() => press(() => upload.retry())}>{$t('retry')}</Button>
      <Button onclick={() => press(() => upload.cancel())}>{$t('cancel')}</Button>
    </div>
  {:else if !isCounted}<small>{$t('upload.unknown')}</small>{/if}

  {#if tally.skipped.length}
    <div class="note">
      <strong>{$t('upload.skipped', { values: { count: tally.skipped.length } })}</strong>
      <ul>
        {#each tally.skipped.slice(0, shown) as { path, reason, other }, at (at)}
          <li>
            <span><Text text={path.slice(folder === '/' ? 1 : folder.length + 1)} /></span>
            <Text text={$t(`upload.why.${reason}`, { values: { other } })} />
          </li>
        {/each}
      </ul>
      {#if tally.skipped.length > shown}
        <button type="button" class="link" onclick={() => (shown += 200)}>
          {$t('and_more', { values: { count: tally.skipped.length - shown } })}
        </button>
      {/if}
    </div>
  {/if}
</li>

<style>
  .stack {
    padding: 0.75rem 1rem 0.9rem;
    border-top: 1px solid var(--line);
    outline: none;
  }
  p {
    font-weight: 600;
    line-height: 1.3;
  }
  .row > .link {
    flex: none;
    min-height: 2.6rem;
  }
  .link,
  .note {
    font-size: 0.875rem;
  }
  .figures {
    margin-top: -0.3rem;
    font-variant-numeric: tabular-nums;
  }
  .name {
    overflow: hidden;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  .note li {
    margin-top: 0.4rem;
    line-height: 1.35;
  }
  .note span {
    display: block;
    color: var(--ink);
    overflow-wrap: anywhere;
  }
</style>
