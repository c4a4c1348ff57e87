<!-- A text file, saved as the person's own merge. What is typed is kept until it is saved or given up. -->
<script lang="ts">
  import { beforeNavigate, goto } from '$app/navigation';
  import { onDestroy, tick, untrack } from 'svelte';
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import { attempt, Cancelled, tell } from '#lib/dialogs.svelte.ts';
  import { edits } from '#lib/edits.svelte.ts';
  import { format, nameOf, visible } from '#lib/format.ts';
  import { intentOf } from '#lib/intents.ts';
  import { ownMerge } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';
  import Problem from '#lib/parts/Problem.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { detailsOf, Trouble } from '#lib/problems.ts';
  import type { Draft } from './draft.ts';
  import type { Laid } from './shapes.ts';

  interface Props {
    draft: Draft;
    full: boolean;
    /** The file as main has it, which may be newer than the draft's version. */
    current: Laid | undefined;
    onreload: () => Promise<void>;
    ondone: () => void;
  }

  const { full, current, onreload, ondone, ...given }: Props = $props();
  // A question about it may outlast this component.
  const draft = untrack(() => given.draft);
  const { path } = draft;
  const address = location.href;
  let busy = $state(false);
  let error = $state.raw<unknown>();
  /** What the person has agreed to after a refusal, which holds for the next tries too. */
  let agreed: { sha256?: string; as_utf8?: boolean } = {};
  const problem = $derived(detailsOf(error).problem);

  // Leaving by a link asks here, and closing the tab has the browser ask.
  beforeNavigate((navigation) => {
    if (!draft.value?.isChanged || busy) return;
    navigation.cancel();
    const url = navigation.willUnload ? undefined : navigation.to?.url;
    if (url) void attempt(() => draft.giveUp().then(() => goto(url)));
  });

  onDestroy(() =>
    queueMicrotask(() => {
      // Back closes a viewer with no navigation to cancel, so it is asked about afterwards, and taken back.
      const wentBack = !busy && location.href !== address;
      if (wentBack || !draft.value?.isChanged) draft.giveUp().catch(() => history.forward());
    }),
  );

  function type(text: string): void {
    const { sha256 = '' } = draft.value ?? {};
    const isChanged = current?.sha256 !== sha256 || text !== current.text?.replace(/\r\n?/g, '\n');
    draft.value = { text, sha256, isChanged };
  }

  async function cancel(): Promise<void> {
    await draft.giveUp();
    await tick();
    ondone();
  }

  async function undo(commit: string): Promise<void> {
    await call('operator/commits/revert', { commit });
    edits.count++;
    tell($t('editor.undone'));
  }

  async function save(agreeing: typeof agreed = {}): Promise<void> {
    const typed = draft.value;
    if (busy || !typed) return;
    if (!typed.isChanged) return cancel();
    [busy, error, agreed] = [true, undefined, { ...agreed, ...agreeing }];
    try {
      const bytes = current?.text_limit ?? Infinity;
      if (typed.text.length > bytes) throw new Trouble({ problem: 'text_too_large', bytes });
      const request = { path, new_text: typed.text, sha256: typed.sha256, ...agreed };
      const commit = await ownMerge(intentOf('edit'), (branch) =>
        call('operator/files/save_text', { ...request, branch }),
      );
      await onreload();
      draft.value = undefined;
      tell($t('saved'), () => undo(commit));
      await tick();
      ondone();
    } catch (thrown) {
      if (detailsOf(thrown).problem === 'text_changed') await onreload();
      if (!(thrown instanceof Cancelled)) error = thrown;
    }
    busy = false;
  }

  function onkeydown(event: KeyboardEvent): void {
    if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    void save();
  }

  function begin(area: HTMLTextAreaElement): void {
    area.setSelectionRange(0, 0);
    area.focus();
  }
</script>

<textarea
  class={{ full }}
  aria-label={$t('editor.text', { values: { name: visible(nameOf(path)) } })}
  spellcheck="false"
  autocapitalize="off"
  autocomplete="off"
  dir="auto"
  readonly={busy}
  value={draft.value?.text.replace(/\r\n?/g, '\n')}
  oninput={({ currentTarget }) => type(currentTarget.value)}
  {onkeydown}
  {@attach begin}></textarea>
{#if error}
  <div class="note bad stack tight" role="alert">
    <p><Problem {error} /></p>
    {#if problem === 'text_changed' && current?.text !== undefined}
      {const { sha256, text = '' } = $derived(current)}
      <details>
        <summary>{$t('editor.theirs')}</summary>
        <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
        <pre tabindex="0"><Text {text} lines /></pre>
      </details>
      <div><Button onclick={() => save({ sha256 })}>{$t('editor.replace')}</Button></div>
    {:else if problem === 'text_unencodable'}
      <div><Button onclick={() => save({ as_utf8: true })}>{$t('editor.as_utf8')}</Button></div>
    {/if}
  </div>
{/if}
<div class="wrap">
  <button type="button" class="button primary" aria-busy={busy} onclick={() => save()}>
    {busy ? $t('working') : $t('save')}
  </button>
  <Button onclick={cancel} disabled={busy}>{$t('cancel')}</Button>
  {#if current?.charset}
    <small class="grow">
      {$t('editor.limit', {
        values: { charset: current.charset.toUpperCase(), size: $format.bytes(current.text_limit) },
      })}
    </small>
  {/if}
</div>

<style>
  textarea {
    height: 55vh;
    padding: 0.9rem;
    font:
      0.9rem/1.55 ui-monospace,
      monospace;
    tab-size: 4;
    resize: vertical;
  }
  .full {
    flex: 1;
    height: auto;
    resize: none;
  }
  /* A phone magnifies the page to type in anything smaller. */
  @media (pointer: coarse) {
    textarea {
      font-size: 1rem;
    }
  }
  pre {
    max-height: 25vh;
    overflow-y: auto;
    color: var(--ink);
  }
  small {
    text-align: end;
  }
</style>
