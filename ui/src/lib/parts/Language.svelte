<script lang="ts">
  import { locale, t } from 'svelte-i18n';
  import { LANGUAGES, setLanguage } from '#lib/preferences.ts';
</script>

<label>
  {$t('settings.language')}
  <select value={$locale} onchange={({ currentTarget }) => setLanguage(currentTarget.value)}>
    {#each Object.entries(LANGUAGES) as [tag, name] (tag)}<option value={tag} lang={tag}>{name}</option>{/each}
  </select>
</label>
