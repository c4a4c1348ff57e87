import { digest } from '../../storage/files.ts';
import type { Documents } from '../formats/documents.ts';
import type { Pointer } from './pointers.ts';
import type { Reader } from './reader.ts';
import type { ReadRequest } from './read-request.ts';
import { read, type Reading } from './readings.ts';

export interface Evidence extends Reading {
  /** Whether the stored bytes still have the hash that the commit recorded. */
  verified: boolean;
  sha256: string;
  changedSince: boolean;
}

export async function resolveEvidence(
  documents: Documents,
  reader: Reader,
  pointer: Pointer,
  request: Pick<ReadRequest, 'budget' | 'cursor' | 'pictures'>,
): Promise<Evidence> {
  const file = reader.follow(pointer);
  const range = pointer.lines && { start_line: pointer.lines.first, end_line: pointer.lines.last };
  const { view = 'full', charset } = pointer;
  const reading = await read(documents, reader, file, { ...request, view, charset, range });
  const { hash } = await digest(reader.whileValid(await file.open({ start: 0 })));
  const sha256 = file.entry.hash ?? '';
  return {
    ...reading,
    sha256,
    verified: hash === sha256,
    changedSince: reader.latest(file.entry.key)?.hash !== sha256,
  };
}
