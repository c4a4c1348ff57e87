<script lang="ts">
  import PlusIcon from '@lucide/svelte/icons/plus';
  import UserIcon from '@lucide/svelte/icons/user';
  import UsersIcon from '@lucide/svelte/icons/users';
  import { t } from 'svelte-i18n';
  import ResetFactor from '#lib/account/ResetFactor.svelte';
  import { call } from '#lib/api.ts';
  import { ask, tell } from '#lib/dialogs.svelte.ts';
  import FolderPicker from '#lib/files/FolderPicker.svelte';
  import Button from '#lib/parts/Button.svelte';
  import Dialog from '#lib/parts/Dialog.svelte';
  import Empty from '#lib/parts/Empty.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Owned from '#lib/parts/Owned.svelte';
  import Paths from '#lib/parts/Paths.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const people = new Resource(async () => (session.isOwner ? (await call('operator/people/list')).people : []));
  const factors = new Resource(() => call('operator/second_factor/show'));
  let editing = $state<{ name: string; folders: string[]; password: string; isNew: boolean }>();

  async function save({ name, folders, password, isNew }: NonNullable<typeof editing>): Promise<void> {
    const had = people.value?.find((person) => person.name === name)?.folders ?? [];
    const lost = had.filter((path) => !folders.some((kept) => kept === '/' || `${path}/`.startsWith(`${kept}/`)));
    if (isNew) await call('operator/people/add', { name, folders, new_password: password });
    else {
      if (lost.length) {
        const values = { name, count: lost.length, folders: lost.join(', ') };
        const [title, text] = [$t('people.lose_title', { values }), $t('people.lose_help', { values })];
        await ask({ title, text, action: $t('people.lose'), danger: true });
      }
      const isSame = folders.length === had.length && folders.every((path) => had.includes(path));
      await call('operator/people/edit', {
        name,
        folders: isSame ? undefined : folders,
        new_password: password || undefined,
      });
    }
    editing = undefined;
    tell($t('saved'));
    await people.reload();
  }

  async function remove(name: string): Promise<void> {
    await ask({
      title: $t('people.remove_title', { values: { name } }),
      text: $t('people.remove_help'),
      action: $t('remove'),
      danger: true,
    });
    await call('operator/people/remove', { name });
    await people.reload();
  }
</script>

<Heading title={$t('nav.people')} text={$t('people.help')}>
  {#if session.isOwner}<Button
      kind="primary"
      onclick={() => (editing = { name: '', folders: [], password: '', isNew: true })}
    >
      <PlusIcon size={18} />{$t('people.add')}
    </Button>{/if}
</Heading>

<Owned>
  <Load of={people}>
    {#snippet children(all)}
      <div class="columns">
        {#each all as { name, folders } (name)}
          <section class="card">
            <div class="row">
              <span class="badge good"><UserIcon /></span>
              <h2>{name}</h2>
            </div>
            {#if folders.length}<div><Paths paths={folders} /></div>{:else}<p class="soft">
                {$t('people.no_folders')}
              </p>{/if}
            <div class="wrap">
              <Button onclick={() => (editing = { name, folders: [...folders], password: '', isNew: false })}>
                {$t('edit')}
              </Button>
              {#if factors.value?.members?.includes(name)}<ResetFactor {name} ondone={() => factors.reload()} />{/if}
              <Button kind="danger" onclick={() => remove(name)}>{$t('remove')}</Button>
            </div>
          </section>
        {:else}<div class="card">
            <Empty icon={UsersIcon} title={$t('people.none')} text={$t('people.none_help')} />
          </div>{/each}
      </div>
    {/snippet}
  </Load>
</Owned>

{#if editing}
  <Dialog title={editing.isNew ? $t('people.add') : editing.name} onclose={() => (editing = undefined)}>
    <Form action={$t('save')} onsubmit={() => editing && save(editing)}>
      {#if editing.isNew}<label>
          {$t('name')}<input name="name" required maxlength="30" autocomplete="off" bind:value={editing.name} />
        </label>{/if}
      <label>
        {$t(editing.isNew ? 'people.password' : 'people.reset')}
        <input
          name="new_password"
          type="password"
          autocomplete="new-password"
          minlength="8"
          required={editing.isNew}
          bind:value={editing.password}
        /><small>{$t('password.hint')}</small>
      </label>
      <FolderPicker legend={$t('people.folders')} bind:chosen={editing.folders} />
    </Form>
  </Dialog>
{/if}
