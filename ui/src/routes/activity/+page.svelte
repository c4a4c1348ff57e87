<script lang="ts">
  import { t } from 'svelte-i18n';
  import { call } from '#lib/api.ts';
  import Timeline from '#lib/changes/Timeline.svelte';
  import { format } from '#lib/format.ts';
  import Bars from '#lib/parts/Bars.svelte';
  import Heading from '#lib/parts/Heading.svelte';
  import List from '#lib/parts/List.svelte';
  import Load from '#lib/parts/Load.svelte';
  import Text from '#lib/parts/Text.svelte';
  import { Paged, Resource } from '#lib/resource.svelte.ts';
  import { session } from '#lib/session.svelte.ts';

  const stats = new Resource(async () => (session.isOwner ? call('operator/gates/stats') : undefined));
  const refusals = new Paged(async (cursor) => {
    if (!session.isOwner) return { items: [] };
    const page = await call('operator/audit/list', { event: 'refusal', cursor, limit: 10 });
    const items = page.entries.map((entry) => ({
      ...entry,
      details: entry.details as { code: string; path?: string; paused?: true },
    }));
    return { items, next_cursor: page.next_cursor };
  });
</script>

<Heading title={$t('nav.activity')} text={$t('activity.help')} />

{#if session.isOwner}
  <Load of={stats}>
    {#snippet children({ days, merges: count, approval_rate, fatigue })}
      <div class="columns">
        <section class="card">
          <h2>{$t('activity.merges', { values: { count } })}</h2>
          <Bars
            label={$t('activity.merges', { values: { count } })}
            series={[
              { name: $t('activity.automatic'), tone: 'accent' },
              { name: $t('activity.by_people'), tone: 'good' },
            ]}
            days={days.map((day) => ({ date: day.date, values: [day.auto_merged, day.merges - day.auto_merged] }))}
          />
        </section>
        <section class="card">
          <h2>
            {approval_rate === undefined
              ? $t('activity.no_rate')
              : $t('activity.rate', { values: { rate: $format.percent(approval_rate) } })}
          </h2>
          <Bars
            label={$t('activity.answers')}
            series={[
              { name: $t('activity.approved'), tone: 'good' },
              { name: $t('activity.denied'), tone: 'bad' },
            ]}
            days={days.map((day) => ({ date: day.date, values: [day.approved, day.denied] }))}
          />
        </section>
      </div>
      {#if fatigue}<p class="note warn">{$t('activity.fatigue')} <a href="#/policy">{$t('policy')}</a></p>{/if}
    {/snippet}
  </Load>
{/if}

<section class="card">
  <h2>{$t('activity.timeline')}</h2>
  <Timeline onundone={() => stats.reload()} />
</section>

{#if session.isOwner}
  <section class="card">
    <h2>{$t('refusals')}</h2>
    <List of={refusals}>
      {#snippet empty()}<p class="soft">{$t('refusals.none')}</p>{/snippet}
      {#snippet row({ role, actor, time, details })}
        <strong><Text text={role ?? (actor === 'owner' ? $t('owner') : actor)} /></strong>
        {$t(`refusals.${details.paused ? 'paused' : details.code}`, { default: $t('refusals.forbidden') })}
        <small>
          {$format.when(time)}{#if details.path}
            · <Text text={details.path} />{/if}
        </small>
      {/snippet}
    </List>
  </section>
{/if}
