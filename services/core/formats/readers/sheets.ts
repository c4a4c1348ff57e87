/** A workbook as text: a table for each sheet, of the rows and columns that hold something. */
import type { Extract } from '../extract.ts';
import { Composition } from './composition.ts';
import { cell, row } from './notation.ts';
import type { Allowance } from './reader.ts';

export interface Sheet {
  name: string;
  isHidden: boolean;
  /** In their order. Rows count from 1, and columns from 0. */
  rows: { number: number; cells: Map<number, string> }[];
  /** Such as A1:C1. */
  merged: string[];
  /** What lies over the cells, such as a text box. */
  notes?: string[];
}

export function columnName(column: number): string {
  return (column >= 26 ? columnName(Math.floor(column / 26) - 1) : '') + String.fromCharCode(65 + (column % 26));
}

function tableOf({ rows }: Sheet, allowance: Allowance): string {
  if (rows.length === 0) return '[Empty]\n';
  const used = new Set<number>();
  for (const { cells } of rows) for (const column of cells.keys()) used.add(column);
  const columns = [...used].sort((a, b) => a - b);
  const places = new Map(columns.map((column, at) => [column, at]));
  const lines = rows.map(({ number, cells }) => {
    const shown: string[] = [];
    for (const [column, text] of cells) shown[places.get(column) ?? 0] = cell(text);
    return allowance.count(row([String(number), ...shown]));
  });
  return row(['Row', ...columns.map(columnName)]) + lines.join('');
}

export function sheetsText(sheets: Iterable<Sheet>, allowance: Allowance): Extract {
  const composition = new Composition();
  for (const sheet of sheets) {
    const { name, isHidden, merged, notes = [] } = sheet;
    const after = [...notes, merged.length ? `[Merged cells: ${merged.join(', ')}]` : ''].filter(Boolean).join('\n');
    composition.addHeaded(`Sheet: ${name}${isHidden ? ' (hidden)' : ''}`, tableOf(sheet, allowance) + after);
  }
  return composition.done();
}
