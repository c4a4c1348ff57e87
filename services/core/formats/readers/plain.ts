import { decodeText } from '../../base/text.ts';
import type { Reader } from './reader.ts';

export const readPlain: Reader = (bytes) => {
  const decoded = decodeText(bytes);
  if (!decoded) throw new Error('it starts as text, but goes on as something else');
  return { text: decoded.text.replace(/\r\n?/g, '\n') };
};
