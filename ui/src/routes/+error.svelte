<script lang="ts">
  import CompassIcon from '@lucide/svelte/icons/compass';
  import { t } from 'svelte-i18n';
  import Empty from '#lib/parts/Empty.svelte';
</script>

<div class="card">
  <h1 class="unseen">{$t('error.not_found')}</h1>
  <Empty icon={CompassIcon} title={$t('error.not_found')} text={$t('error.page')} />
</div>
