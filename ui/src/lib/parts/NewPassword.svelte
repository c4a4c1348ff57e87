<script lang="ts">
  import { t } from 'svelte-i18n';

  let { value = $bindable(), label }: { value: string; label?: string } = $props();
  let again = $state('');
</script>

<label>
  {label ?? $t('password.new')}<input
    type="password"
    autocomplete="new-password"
    required
    minlength="8"
    bind:value
  /><small>{$t('password.hint')}</small>
</label>
<label>
  {$t('password.repeat')}<input
    type="password"
    autocomplete="new-password"
    required
    bind:value={again}
    {@attach (input) => input.setCustomValidity(again === value ? '' : $t('password.differ'))}
  />
</label>
