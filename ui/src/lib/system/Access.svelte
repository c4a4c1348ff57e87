<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call, type Request } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Load from '#lib/parts/Load.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { askPassword } from '#lib/system/confirm.ts';

  const found = new Resource(() => call('operator/system/settings'));
  let address = $derived(found.value?.fixed?.address ?? found.value?.addresses[0] ?? '');
  let gateway = $derived(found.value?.fixed?.gateway ?? '');
  let dns = $derived(found.value?.fixed?.dns.join(' ') ?? '');
  let zone = $derived(found.value?.time_zone ?? 'UTC');
  let public_key = $state('');

  async function saved(): Promise<void> {
    tell($t('saved'));
    await found.reload();
  }

  async function setAddress(request: Omit<Request<'operator/system/address'>, 'password'>): Promise<void> {
    const password = await askPassword({ title: $t('network'), text: $t('network.warning'), action: $t('continue') });
    await call('operator/system/address', { ...request, password }).then(saved);
  }

  async function setKeys(request: { public_key?: string; remove?: string }): Promise<void> {
    await call('operator/system/ssh', { ...request, password: await askPassword() }).then(saved);
    public_key = '';
  }
</script>

<Load of={found}>
  {#snippet children({ fixed, ssh_keys })}
    <div class="columns">
      <section class="card">
        <div>
          <h2>{$t('network')}</h2>
          <p class="soft">{$t(fixed ? 'network.fixed' : 'network.automatic')}</p>
        </div>
        <Form
          action={$t('network.fix')}
          onsubmit={() => setAddress({ address, gateway, dns: dns.split(/[\s,;]+/).filter(Boolean) })}
        >
          <label>
            {$t('notify.address')}<input name="address" required placeholder="192.168.1.20/24" bind:value={address} />
          </label>
          <label>
            {$t('network.router')}<input name="gateway" required placeholder="192.168.1.1" bind:value={gateway} />
          </label>
          <label>{$t('network.dns')}<input name="dns" bind:value={dns} /></label>
          {#snippet others()}{#if fixed}<Button onclick={() => setAddress({})}>
                {$t('network.unfix')}
              </Button>{/if}{/snippet}
        </Form>
      </section>
      <section class="card">
        <div>
          <h2>{$t('zone')}</h2>
          <p class="soft">{$t('zone.help')}</p>
        </div>
        <Form action={$t('save')} onsubmit={() => call('operator/system/time_zone', { zone }).then(saved)}>
          <label>
            {$t('zone')}<select name="zone" bind:value={zone}>
              {#each new Set([zone, 'UTC', ...Intl.supportedValuesOf('timeZone')].sort()) as name (name)}<option>
                  {name}
                </option>{/each}
            </select>
          </label>
        </Form>
      </section>
    </div>
    <section class="card">
      <div>
        <h2>SSH</h2>
        <p class="soft">{$t('ssh.help')}</p>
      </div>
      {#each ssh_keys as key (key)}
        <div class="wrap">
          <code class="grow">{key}</code><Button onclick={() => setKeys({ remove: key })}>{$t('ssh.remove')}</Button>
        </div>
      {/each}
      <Form action={$t('ssh.add')} onsubmit={() => setKeys({ public_key })}>
        <label>
          {$t('ssh.key')}<input name="public_key" required placeholder="ssh-ed25519 AAAA" bind:value={public_key} />
        </label>
      </Form>
    </section>
  {/snippet}
</Load>
