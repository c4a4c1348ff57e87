/** Serves the built control room. It is one page, whose routes are in the fragment. */
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';

const ROOT = join(import.meta.dirname, '../../../dist/ui');

/** What ui/static holds. A phone fetches these without the page's cookie. */
const FOR_HOME_SCREENS = [
  'manifest.webmanifest',
  ...['192', '512', 'maskable-512', 'apple-touch-180'].map((name) => `icons/${name}.png`),
];

/** SvelteKit puts this inline on the element that announces a new page to screen readers. */
const ANNOUNCER_STYLE =
  'position: absolute; left: 0; top: 0; clip: rect(0 0 0 0); clip-path: inset(50%); overflow: hidden; white-space: nowrap; width: 1px; height: 1px';

function digest(code: string): string {
  return `'sha256-${hash('sha256', code, 'base64')}'`;
}

/** Nothing from elsewhere, and no inline code but the page's own start-up script. Pictures arrive as data. */
function policyFor(page: string): string {
  const scripts = [...page.matchAll(/<script>(.*?)<\/script>/gs)].map(([, code = '']) => digest(code));
  return [
    "default-src 'none'",
    `script-src 'self' ${scripts.join(' ')}`,
    "style-src 'self'",
    `style-src-attr 'unsafe-hashes' ${digest(ANNOUNCER_STYLE)}`,
    "img-src 'self' data:",
    "media-src 'self'",
    "manifest-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}

export async function controlRoom(app: FastifyInstance): Promise<void> {
  await app.register(fastifyStatic, { root: ROOT, serve: false, preCompressed: true, suppressWarning: true });
  const open = { config: { public: true } };
  app.get('/', open, async (_request, reply) => {
    const page = await readFile(join(ROOT, 'index.html'), 'utf8');
    const headers = { 'content-security-policy': policyFor(page), 'referrer-policy': 'same-origin' };
    return reply.headers(headers).type('text/html; charset=utf-8').send(page);
  });
  for (const file of FOR_HOME_SCREENS) app.get(`/${file}`, open, (_request, reply) => reply.sendFile(file));
  app.get<{ Params: { '*': string } }>('/_app/*', open, (request, reply) => {
    const file = request.params['*'];
    return reply.sendFile(
      file,
      join(ROOT, '_app'),
      file.startsWith('immutable/') ? { immutable: true, maxAge: '1y' } : {},
    );
  });
}
