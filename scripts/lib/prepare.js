// npm's `prepare`: builds dist/ for `npm pack`, and for an install from git.
import { rebuild } from './checkout.js';

await rebuild();
