<script lang="ts">
  import { session } from '#lib/session.svelte.ts';
  import UploadButtons from './UploadButtons.svelte';

  const folder = $derived(session.box?.person?.folders[0]);
</script>

{#if folder}<UploadButtons {folder} />{/if}
