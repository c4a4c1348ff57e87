<script lang="ts">
  let { label, query = $bindable() }: { label: string; query: string } = $props();
  let timer: ReturnType<typeof setTimeout> | undefined;

  function type(text: string): void {
    clearTimeout(timer);
    timer = setTimeout(() => (query = text), 250);
  }
</script>

<input
  type="search"
  aria-label={label}
  placeholder={label}
  maxlength="1000"
  value={query}
  oninput={({ currentTarget }) => type(currentTarget.value)}
/>
