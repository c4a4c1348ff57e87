<script lang="ts">
  import PlusIcon from '@lucide/svelte/icons/plus';
  import { t } from 'svelte-i18n';
  import { call, type Reply } from '#lib/api.ts';
  import { tell } from '#lib/dialogs.svelte.ts';
  import { format } from '#lib/format.ts';
  import Button from '#lib/parts/Button.svelte';
  import Form from '#lib/parts/Form.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Owned from '#lib/parts/Owned.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const CHECKS = ['secrets', 'links', 'schema'];
  const WAIVABLE = ['deletes', 'loses_content', 'reveals', 'moves', 'many_files', 'shares', 'runs_code', 'tainted'];

  /** An empty `review`, like an absent `allow`, leaves the matter to the rules above it. */
  interface Row {
    path: string;
    roles: string;
    review: string;
    waives: boolean;
    allow: string[];
    checks: string[];
    schema: string;
    /** What it named that the box did not have, when it was last saved or tried. */
    missing?: { paths: string[]; roles: string[] };
  }

  let checks = $state<string[]>([]);
  let maxFiles = $state(50);
  let rules = $state<Row[]>([]);
  let trial = $state.raw<Reply<'operator/policy/dry_run'>>();

  const current = new Resource(async () => {
    if (!session.isOwner) return undefined;
    const { version, policy, gaps } = await call('operator/policy/show');
    [checks, maxFiles] = [policy.checks, policy.max_files];
    rules = policy.rules.map(({ path, roles = [], review = '', allow, checks: own = [], schema = '' }, at) => ({
      missing: gaps.find(({ rule }) => rule === at),
      path,
      roles: roles.join(', '),
      review,
      waives: allow !== undefined,
      allow: allow ?? [],
      checks: own,
      schema,
    }));
    return version;
  });

  const policy = $derived({
    checks,
    max_files: maxFiles,
    rules: rules.map(({ path, roles, review, waives, allow, checks: own, schema }) => ({
      path,
      roles: roles.trim() || undefined,
      review: review || undefined,
      allow: waives ? allow : undefined,
      checks: own.length ? own : undefined,
      schema: schema.trim() || undefined,
    })),
  });

  async function tryOut(): Promise<void> {
    const { gaps } = (trial = await call('operator/policy/dry_run', { policy }));
    rules.forEach((row, at) => (row.missing = gaps.find(({ rule }) => rule === at)));
  }

  async function save(): Promise<void> {
    const { gaps } = await call('operator/policy/edit', { policy, base_version: current.value });
    tell($t(gaps.length ? 'policy.saved_gaps' : 'saved'));
    trial = undefined;
    await current.reload();
  }
</script>

<Heading title={$t('policy')} text={$t('policy.help')} back="#/settings" />
<Owned>
  <Load of={current}>
    <Form action={$t('save')} onsubmit={save}>
      <section class="card">
        <fieldset class="stack tight">
          <legend>{$t('policy.checks')}</legend>
          {#each CHECKS as name (name)}<label class="check">
              <input type="checkbox" value={name} bind:group={checks} />{$t(`check.${name}`)}
            </label>{/each}
        </fieldset>
        <label>
          {$t('policy.max_files')}<input name="policy.max_files" type="number" min="0" required bind:value={maxFiles} />
        </label>
      </section>
      {#each rules as rule, at (rule)}
        <section class="card">
          <div class="row">
            <h2 class="grow">{$t('policy.rule', { values: { number: at + 1 } })}</h2>
            <Button kind="danger" onclick={() => rules.splice(at, 1)}>{$t('remove')}</Button>
          </div>
          {#each rule.missing?.paths ?? [] as path, index (index)}<p class="note warn">
              {$t('policy.no_path')}
              <Text text={path} />
            </p>{/each}
          {#each rule.missing?.roles ?? [] as role, index (index)}<p class="note warn">
              {$t('policy.no_role')}
              <Text text={role} />
            </p>{/each}
          <div class="columns">
            <label>
              {$t('policy.path')}<input
                required
                placeholder="/Documents"
                name="policy.rules.{at}.path"
                bind:value={rule.path}
                oninput={() => rule.missing?.paths.splice(0)}
              />
            </label>
            <label>
              {$t('policy.roles')}<input
                placeholder={$t('policy.all_roles')}
                name="policy.rules.{at}.roles"
                bind:value={rule.roles}
                oninput={() => rule.missing?.roles.splice(0)}
              />
            </label>
          </div>
          <label>
            {$t('policy.review')}
            <select bind:value={rule.review}>
              {#each ['always', 'default', ''] as value (value)}<option {value}>
                  {$t(`policy.review.${value || 'inherit'}`)}
                </option>{/each}
            </select>
          </label>
          <div class="columns">
            <fieldset class="stack tight">
              <legend>{$t('policy.exceptions')}</legend>
              <label class="check"><input type="checkbox" bind:checked={rule.waives} />{$t('policy.waive')}</label>
              {#if rule.waives}{#each WAIVABLE as code (code)}<label class="check inner">
                    <input type="checkbox" value={code} bind:group={rule.allow} />{$t(`policy.allow.${code}`)}
                  </label>{/each}{/if}
            </fieldset>
            <fieldset class="stack tight">
              <legend>{$t('checks')}</legend>
              {#each CHECKS as name (name)}<label class="check">
                  <input type="checkbox" value={name} bind:group={rule.checks} />{$t(`check.${name}`)}
                </label>{/each}
              {#if rule.checks.includes('schema') || rule.schema}<label>
                  {$t('policy.schema')}<input name="policy.rules.{at}.schema" bind:value={rule.schema} />
                </label>{/if}
            </fieldset>
          </div>
        </section>
      {/each}
      {#if trial}
        <section class="card" aria-live="polite">
          <h2>{$t('policy.trial')}</h2>
          <p>
            {$t('policy.trial_result', {
              values: { count: trial.proposals, gated: trial.newly_gated, merged: trial.newly_merged },
            })}
          </p>
          <ul class="rows">
            {#each trial.differences
              .filter(({ was, would_be }) => was !== would_be)
              .slice(0, 30) as { proposal_id, role, intent, created_at, would_be } (proposal_id)}
              <li class="row">
                <span class="grow">
                  <strong>{role}</strong>
                  <Text text={intent ?? ''} /><small>{$format.date(created_at)}</small>
                </span><span class="tag {would_be === 'gated' ? 'warn' : 'good'}">
                  {$t(`policy.would.${would_be}`)}
                </span>
              </li>
            {/each}
          </ul>
          {#if trial.differences.some(({ unchecked }) => unchecked.length)}<small>{$t('policy.unchecked')}</small>{/if}
        </section>
      {/if}
      {#snippet others()}
        <Button onclick={tryOut}>
          {$t('policy.trial')}
        </Button>
        <Button
          onclick={() =>
            rules.push({ path: '', roles: '', review: 'always', waives: false, allow: [], checks: [], schema: '' })}
        >
          <PlusIcon size={18} />{$t('policy.add')}
        </Button>
      {/snippet}
    </Form>
  </Load>
</Owned>

<style>
  .inner {
    margin-left: 1.9rem;
  }
</style>
