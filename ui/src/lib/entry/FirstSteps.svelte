<script lang="ts">
  import type { Snippet } from 'svelte';
  import CheckIcon from '@lucide/svelte/icons/check';
  import { t } from 'svelte-i18n';
  import { call, MAIN, type Reply } from '#lib/api.ts';
  import { childOf } from '#lib/format.ts';
  import { intentOf } from '#lib/intents.ts';
  import { ownMerge } from '#lib/own-merge.ts';
  import Button from '#lib/parts/Button.svelte';
  import Copy from '#lib/parts/Copy.svelte';
  import { session } from '#lib/session.svelte.ts';

  type Steps = NonNullable<Reply<'operator/session/first_steps'>['steps']>;

  const { steps, onchange }: { steps: Steps; onchange: () => Promise<void> } = $props();
  const { has_files, agent, has_met_gate } = $derived(steps);
  const next = $derived([has_files, !!agent, has_met_gate].indexOf(false) + 1);
  let practice = $state<string>();

  /** The first gate is about a file that nobody needs, so that any answer is safe. */
  async function prepare(folder: string): Promise<void> {
    const stem = $t('first.practice_name');
    const paths = Array.from({ length: 50 }, (_, at) => childOf(folder, `${stem}${at ? ` ${at + 1}` : ''}.txt`));
    const { entries } = await call('files/stat', { ...MAIN, paths });
    const path = paths[entries.indexOf(null)] ?? childOf(folder, `${stem} ${Date.now()}.txt`);
    const content = `${$t('first.practice_text')}\n`;
    await ownMerge(intentOf('practice'), (branch) => call('files/write', { path, content, branch }));
    practice = path;
    await onchange();
  }
</script>

{#snippet step(number: number, done: boolean, title: string, text: string, action: Snippet)}
  <li class="step">
    <span class={['badge', done ? 'good' : number === next && 'accent']}>
      {#if done}<CheckIcon /><span class="unseen">{$t('done')}</span>{:else}<strong>{number}</strong>{/if}
    </span>
    <div class="stack tight">
      <h3>{title}</h3>
      {#if !done}<p class="soft">{text}</p>
        {@render action()}{/if}
    </div>
  </li>
{/snippet}

{#snippet files()}
  <div class="wrap">
    <a class={['button', next === 1 && 'primary']} href="#/files/main">{$t('first.upload')}</a>
    <a class="button" href="#/photos">{$t('first.photos')}</a>
    {#if session.isOwner && session.box?.engine === 'zfs'}<a class="button" href="#/storage">
        {$t('first.import')}
      </a>{/if}
  </div>
{/snippet}

{#snippet connect()}
  <div class="wrap"><a class={['button', next === 2 && 'primary']} href="#/agents/new">{$t('agents.add')}</a></div>
{/snippet}

{#snippet gate()}
  {#if practice}
    <p>{$t('first.say', { values: { role: agent?.role } })}</p>
    <Copy text={$t('first.prompt', { values: { path: practice } })} />
  {:else if agent?.folder}
    {const folder = $derived(agent.folder)}
    <div class="wrap">
      <Button kind={next === 3 ? 'primary' : undefined} onclick={() => prepare(folder)}>{$t('first.practice')}</Button>
    </div>
  {:else if agent}<p>{$t('first.cannot', { values: { role: agent.role } })}</p>{/if}
{/snippet}

<section class="card">
  <div class="row">
    <h2 class="grow">{$t('first.title')}</h2>
    <Button onclick={() => call('operator/session/skip_first_steps').then(onchange)}>{$t('first.skip')}</Button>
  </div>
  <ol class="rows">
    {@render step(1, has_files, $t('first.files'), $t('first.files_help'), files)}
    {@render step(2, !!agent, $t('first.agent'), $t('first.agent_help'), connect)}
    {@render step(3, has_met_gate, $t('first.gate'), $t('first.gate_help'), gate)}
  </ol>
  {#if session.isOwner && session.box?.appliance}
    <div class="note wrap">
      <p class="grow">{$t('first.check')}</p>
      <a class="button" href="#/system/check">{$t('hardware.open')}</a>
    </div>
  {/if}
</section>

<style>
  .step {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr);
    gap: 0.9rem;
    align-items: start;
  }
  h3 {
    padding-top: 0.55rem;
  }
</style>
