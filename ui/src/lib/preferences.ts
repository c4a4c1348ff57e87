import { init, locale, register } from 'svelte-i18n';

export const LANGUAGES = { en: 'English', es: 'Español' };
export const THEMES = ['auto', 'light', 'dark'] as const;

register('en', () => import('./messages/en.ts'));
register('es', () => import('./messages/es.ts'));

export async function applyPreferences(): Promise<void> {
  const wanted = [localStorage.getItem('language'), ...navigator.languages].map((tag) => tag?.slice(0, 2) ?? '');
  document.documentElement.dataset.theme = theme();
  await init({ fallbackLocale: 'en', initialLocale: wanted.find((tag) => tag in LANGUAGES) ?? 'en' });
}

export function theme(): string {
  return localStorage.getItem('theme') ?? 'auto';
}

export function setTheme(name: string): void {
  localStorage.setItem('theme', name);
  document.documentElement.dataset.theme = name;
}

export function setLanguage(tag: string): void {
  localStorage.setItem('language', tag);
  void locale.set(tag);
}
