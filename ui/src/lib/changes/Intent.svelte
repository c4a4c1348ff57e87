<!-- @component Why a change was made: the box's own words in the reader's language, and anybody else's as they were written. -->
<script lang="ts">
  import { t } from 'svelte-i18n';
  import type { Reply } from '#lib/api.ts';
  import Text from '#lib/parts/Text.svelte';

  type Told = Pick<Reply<'proposals/show'>, 'intent' | 'intent_phrases'>;

  const { of, lines = true }: { of: Told; lines?: boolean } = $props();
  const phrases = $derived(
    of.intent_phrases?.map(({ code, values }) =>
      $t(`phrase.${code}`, { values: { ...values, ...(values.path === '/' && { path: $t('files.top') }) } }),
    ),
  );
</script>

<Text text={phrases?.join(': ') ?? of.intent ?? ''} {lines} />
