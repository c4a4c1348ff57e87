<script lang="ts">
  import { page } from '$app/state';
  import GateView from '#lib/gates/GateView.svelte';
</script>

{#key page.params.id}<GateView gate_id={page.params.id ?? ''} />{/key}
