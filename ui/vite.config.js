import process from 'node:process';
import adapter from '@sveltejs/adapter-static';
import { sveltekit } from '@sveltejs/kit/vite';
import { defineConfig } from 'vite';

export default defineConfig({
  plugins: [
    sveltekit({
      adapter: adapter({ pages: process.env.NAS_UI_OUT ?? '../dist/ui', precompress: true }),
      // With its routes in the fragment, the control room takes no path that the API or a later gateway could want.
      router: { type: 'hash' },
      version: { pollInterval: 0 },
    }),
  ],
});
