<script lang="ts">
  import { t } from 'svelte-i18n';

  interface Props {
    value: string;
    label?: string;
    /** The request's field, so that an error which names it is shown here. */
    name?: string;
    long?: boolean;
  }

  let { value = $bindable(), label, name, long }: Props = $props();
  let again = $state('');
</script>

<label>
  {label ?? $t('password.new')}<input
    {name}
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
