<script lang="ts">
  import { afterNavigate } from '$app/navigation';
  import { page } from '$app/state';
  import type { Snippet } from 'svelte';
  import ArchiveIcon from '@lucide/svelte/icons/archive';
  import BotIcon from '@lucide/svelte/icons/bot';
  import ClockIcon from '@lucide/svelte/icons/clock';
  import EllipsisIcon from '@lucide/svelte/icons/ellipsis';
  import FolderIcon from '@lucide/svelte/icons/folder';
  import HardDriveIcon from '@lucide/svelte/icons/hard-drive';
  import ImagesIcon from '@lucide/svelte/icons/images';
  import NetworkIcon from '@lucide/svelte/icons/network';
  import SettingsIcon from '@lucide/svelte/icons/settings';
  import ShieldCheckIcon from '@lucide/svelte/icons/shield-check';
  import TrashIcon from '@lucide/svelte/icons/trash';
  import UsersIcon from '@lucide/svelte/icons/users';
  import { t } from 'svelte-i18n';
  import { inbox } from '#lib/inbox.svelte.ts';
  import { session } from '#lib/session.svelte.ts';
  import Alerts from '#lib/system/Alerts.svelte';
  import Tray from '#lib/uploads/Tray.svelte';

  const { children }: { children: Snippet } = $props();
  const PLACES = [
    { name: 'gates', href: '#/', icon: ShieldCheckIcon, routes: /^\/($|gates|proposals)/, often: true },
    { name: 'files', href: '#/files/main', icon: FolderIcon, routes: /^\/files/, often: true },
    { name: 'photos', href: '#/photos', icon: ImagesIcon, routes: /^\/photos/, often: true },
    { name: 'agents', href: '#/agents', icon: BotIcon, routes: /^\/agents/, often: true },
    { name: 'trash', href: '#/trash', icon: TrashIcon, routes: /^\/trash/ },
    { name: 'activity', href: '#/activity', icon: ClockIcon, routes: /^\/activity/ },
    { name: 'shares', href: '#/shares', icon: NetworkIcon, routes: /^\/shares/ },
    { name: 'people', href: '#/people', icon: UsersIcon, routes: /^\/people/, owner: true },
    { name: 'storage', href: '#/storage', icon: HardDriveIcon, routes: /^\/storage/, owner: true },
    { name: 'backups', href: '#/backups', icon: ArchiveIcon, routes: /^\/backups/, owner: true },
    { name: 'settings', href: '#/settings', icon: SettingsIcon, routes: /^\/(settings|policy|system)/ },
  ];
  const here = $derived(PLACES.find(({ routes }) => routes.test(page.route.id ?? '/')));
  let expanded = $state(false);
  let main = $state<HTMLElement>();

  $effect(() => inbox.watch());
  afterNavigate(() => (expanded = false));
</script>

<svelte:head>
  <title>{inbox.count ? `(${inbox.count}) ` : ''}{$t(`nav.${here?.name ?? 'gates'}`)} · {session.box?.name}</title>
</svelte:head>

<div class="shell">
  <nav aria-label={$t('nav')} class={{ expanded }}>
    <button type="button" class="button skip" onclick={() => main?.focus()}>{$t('nav.skip')}</button>
    <p class="row brand">
      <span class="badge"><ShieldCheckIcon /></span><span>
        <strong>{session.box?.name}</strong><small>Agent NAS</small>
      </span>
    </p>
    {#each PLACES.filter(({ owner }) => !owner || session.isOwner) as place (place.name)}
      <a href={place.href} class={{ rare: !place.often }} aria-current={place === here ? 'page' : undefined}>
        <place.icon size={21} /><span>{$t(`nav.${place.name}`)}</span>
        {#if place.name === 'gates' && inbox.count}<b>{inbox.count}</b>{/if}
      </a>
    {/each}
    <button type="button" class="plain more" aria-expanded={expanded} onclick={() => (expanded = !expanded)}>
      <EllipsisIcon size={21} />{$t('nav.more')}
    </button>
  </nav>
  <main class="stack" tabindex="-1" bind:this={main}>
    {#if session.box?.agents_paused}<p class="note warn">{$t('agents.paused')}</p>{/if}
    <Alerts />
    {@render children()}
  </main>
  <Tray />
</div>

<style>
  main {
    width: 100%;
    max-width: 62rem;
    margin: 0 auto;
    padding: clamp(1rem, 3.5vw, 2.5rem) clamp(0.75rem, 3vw, 2.5rem);
    outline: none;
  }
  nav {
    background: var(--card);
  }
  a,
  .more {
    position: relative;
    display: flex;
    align-items: center;
    border-radius: 0.8rem;
    color: var(--soft);
    font-weight: 600;
    text-decoration: none;
  }
  [aria-current] {
    background: var(--accent-wash);
    color: var(--accent);
  }
  b {
    min-width: 1.3rem;
    padding: 0 0.35rem;
    border-radius: 1rem;
    background: var(--accent);
    color: var(--on-accent);
    font-size: 0.78rem;
    text-align: center;
  }
  .skip {
    position: absolute;
    z-index: 1;
  }
  .skip:not(:focus) {
    clip-path: inset(50%);
  }

  @media (width >= 50rem) {
    .shell {
      display: grid;
      grid-template-columns: 15rem 1fr;
    }
    main {
      --bar: var(--tray, 0px);
      margin-bottom: var(--bar);
    }
    nav {
      position: sticky;
      top: 0;
      display: grid;
      gap: 0.2rem;
      align-content: start;
      height: 100dvh;
      padding: 1.25rem 0.85rem;
      overflow-y: auto;
      border-right: 1px solid var(--line);
    }
    a {
      gap: 0.75rem;
      padding: 0.6rem 0.8rem;
    }
    a:hover {
      color: var(--ink);
    }
    b {
      margin-left: auto;
    }
    .brand {
      margin: 0.3rem 0.4rem 1.2rem;
      line-height: 1.25;
    }
    .badge {
      background: var(--accent);
      color: var(--on-accent);
    }
    .more {
      display: none;
    }
  }

  @media (width < 50rem) {
    .shell {
      --bar: calc(4rem + env(safe-area-inset-bottom) + var(--tray, 0px));
      padding-bottom: var(--bar);
    }
    nav {
      position: fixed;
      z-index: 2;
      inset: auto 0 0;
      display: grid;
      grid-template-columns: repeat(5, 1fr);
      gap: 0.3rem 0;
      padding: 0.3rem 0.2rem calc(0.3rem + env(safe-area-inset-bottom));
      border-top: 1px solid var(--line);
    }
    a,
    .more {
      flex-direction: column;
      justify-content: center;
      gap: 0.1rem;
      height: 3.4rem;
      font-size: 0.68rem;
      letter-spacing: -0.02em;
    }
    .more {
      grid-area: 1 / 5;
    }
    b {
      position: absolute;
      top: 0.1rem;
      left: 56%;
    }
    .brand,
    nav:not(.expanded) .rare {
      display: none;
    }
  }
</style>
