<!-- The end of what is drawn of something long. Coming near it draws more. -->
<script lang="ts">
  const { onmore }: { onmore: () => void } = $props();

  function watch(end: HTMLElement): () => void {
    const observer = new IntersectionObserver((entries) => {
      if (!entries.at(-1)?.isIntersecting) return;
      onmore();
      // It may still be in sight afterwards, which is reported only to a new watch.
      observer.unobserve(end);
      observer.observe(end);
    });
    observer.observe(end);
    return () => observer.disconnect();
  }
</script>

<span class="end"><span {@attach watch}></span></span>

<style>
  .end {
    position: sticky;
    left: 0;
    display: block;
  }
  .end > span {
    position: absolute;
    bottom: 0;
    width: 1px;
    height: 40rem;
  }
</style>
