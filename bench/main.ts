import { table } from '../services/cli/render.ts';
import { benchEmbedded } from './embedded.ts';

console.error('Measuring. This takes a few minutes.');
console.log(table(await benchEmbedded()));
