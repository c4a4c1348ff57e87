<script lang="ts">
  import Mail from '#lib/alerts/Mail.svelte';
  import Ping from '#lib/alerts/Ping.svelte';
</script>

<Mail />
<Ping />
