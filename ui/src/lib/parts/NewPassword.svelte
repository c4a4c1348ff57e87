<script lang="ts">
  import { t } from 'svelte-i18n';

  let { value = $bindable(), label, long }: { value: string; label?: string; long?: boolean } = $props();
  let again = $state('');
</script>

<label>
  {label ?? $t('password.new')}<input
    type="password"
    autocomplete="new-password"
    required
    minlength={long ? 12 : 8}
    bind:value
  /><small>{$t(long ? 'encryption.hint' : 'password.hint')}</small>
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
