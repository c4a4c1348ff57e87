<script lang="ts">
  import DownloadIcon from '@lucide/svelte/icons/download';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import MonitorIcon from '@lucide/svelte/icons/monitor';
  import SmartphoneIcon from '@lucide/svelte/icons/smartphone';
  import TerminalIcon from '@lucide/svelte/icons/terminal';
  import UploadIcon from '@lucide/svelte/icons/upload';
  import { t } from 'svelte-i18n';
  import { call, type Reply, type Request } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Polled } from '#lib/resource.svelte.ts';

  type SignIn = Reply<'operator/session/list'>['sign_ins'][number];

  const ICONS = {
    browser: MonitorIcon,
    cli: TerminalIcon,
    import: UploadIcon,
    export: DownloadIcon,
    webdav: FolderIcon,
  };
  const signIns = new Polled(async () => {
    const { sign_ins } = await call('operator/session/list');
    // Not by their last use, or rows would change places under the pointer.
    return sign_ins.toSorted((a, b) => Number(b.current) - Number(a.current) || b.begun_at.localeCompare(a.begun_at));
  }, 15_000);
  let heading = $state<HTMLElement>();

  export function reload(): Promise<void> {
    return signIns.reload();
  }

  function titleOf({ kind, program, system }: SignIn): string {
    const name = kind === 'browser' && program ? program : $t(`sign_ins.kind.${kind}`);
    return system ? $t('sign_ins.on', { values: { name, system } }) : name;
  }

  async function end(request: Request<'operator/session/end'>): Promise<void> {
    const { ended } = await call('operator/session/end', request).finally(reload);
    tell($t('sign_ins.ended', { values: { count: ended } }));
    heading?.focus();
  }

  async function endOthers(count: number): Promise<void> {
    const title = $t('sign_ins.end_others_title', { values: { count } });
    await ask({ title, text: $t('sign_ins.end_others_help'), action: $t('sign_ins.end_others'), danger: true });
    await end({ others: true });
  }
</script>

<section class="card">
  <div>
    <h2 tabindex="-1" bind:this={heading}>{$t('sign_ins')}</h2>
    <p class="soft">{$t('sign_ins.help')}</p>
  </div>
  <Load of={signIns}>
    {#snippet children(all)}
      <ul class="rows">
        {#each all as signIn (signIn.sign_in_id)}
          {const { sign_in_id, kind, system = '', address, begun_at, used_at, current } = $derived(signIn)}
          {const Icon = $derived(kind === 'browser' && /Android|iOS/.test(system) ? SmartphoneIcon : ICONS[kind])}
          <li class="row">
            <span class={['badge', { accent: current }]}><Icon /></span>
            <div class="grow">
              <p class="wrap">
                <strong><Text text={titleOf(signIn)} /></strong>
                {#if current}<span class="tag accent">{$t('sign_ins.current')}</span>{/if}
              </p>
              <small>
                {[address, !current && $t('sign_ins.used', { values: { when: $format.when(used_at) } })]
                  .filter(Boolean)
                  .join(' · ')}
              </small>
              <small>{$t('sign_ins.begun', { values: { time: $format.date(begun_at) } })}</small>
              {#if kind === 'webdav'}<small>{$t('sign_ins.webdav')}</small>{/if}
            </div>
            {#if !current}
              <Button
                label={$t('sign_ins.end_this', { values: { name: titleOf(signIn) } })}
                onclick={() => end({ sign_in_id })}
              >
                {$t('sign_ins.end')}
              </Button>
            {/if}
          </li>
        {/each}
      </ul>
      {#if all.length > 1}
        <div class="wrap">
          <Button kind="danger" onclick={() => endOthers(all.length - 1)}>{$t('sign_ins.end_others')}</Button>
        </div>
      {/if}
    {/snippet}
  </Load>
</section>

<style>
  h2 {
    outline: none;
  }
  p.wrap {
    row-gap: 0;
  }
  small {
    overflow-wrap: anywhere;
  }
</style>
