import { Composition } from './composition.ts';
import { drawingsOf } from './drawings.ts';
import { aside, cell, oneLine, row } from './notation.ts';
import { Package, targets } from './package.ts';
import type { Reader } from './reader.ts';
import { all, attribute, child, foldedText, rawText, type Element } from './xml.ts';

const SKIPPED = /^(Fallback|rPr|spPr|extLst|timing|tcPr|lstStyle)$/;
/** What every slide or page of notes has, without anybody having written it there. */
const FURNITURE = /^(sldNum|sldImg)$/;

interface Slide {
  title: string;
  text: string;
  isHidden: boolean;
}

async function slideOf(file: Package, part: string, isNotes = false): Promise<Slide> {
  let title = '';
  const fold = (element: Element): string | undefined => {
    switch (element.name) {
      case 't':
        return rawText(element);
      case 'br':
        return '\n';
      case 'p': {
        const level = Math.min(Math.max(Number(attribute(child(element, 'pPr'), 'lvl')) || 0, 0), 8);
        const words = foldedText(element);
        return words.trim() && `${'  '.repeat(level)}${words}\n`;
      }
      case 'tc':
        return cell(foldedText(element));
      case 'tr':
        return row(all(element, 'tc').map(({ text }) => text));
      case 'sp': {
        const type = attribute(child(element, 'nvSpPr', 'nvPr', 'ph'), 'type') ?? '';
        if (FURNITURE.test(type) || (isNotes && /^(hdr|ftr|dt)$/.test(type))) return '';
        if (title || isNotes || !/^(title|ctrTitle)$/.test(type)) return foldedText(element);
        title = oneLine(foldedText(element));
        return '';
      }
      default:
        return element.name.endsWith('Pr') ? undefined : foldedText(element);
    }
  };
  const root = await file.required(part, fold, SKIPPED);
  return { title, text: foldedText(root), isHidden: /^(0|false)$/.test(attribute(child(root, 'sld'), 'show') ?? '') };
}

export const readPptx: Reader = async (bytes, { allowance }) => {
  const file = await Package.open(bytes, allowance);
  const main = await file.mainPart('ppt/presentation.xml');
  const slides = await file.relations(main);
  const composition = new Composition();
  const order = child(await file.required(main), 'presentation', 'sldIdLst');
  for (const [at, listed] of all(order, 'sldId').entries()) {
    const part = slides.get(attribute(listed, 'id') ?? '')?.target ?? `slide ${at + 1}`;
    const [{ title, text, isHidden }, relations] = [await slideOf(file, part), await file.relations(part)];
    const asides = await drawingsOf(file, relations);
    for (const name of targets(relations, 'notesSlide'))
      if (file.member(name)) asides.push(aside('Notes', (await slideOf(file, name, true)).text));
    for (const name of targets(relations, 'comments'))
      for (const comment of all(await file.xml(name), 'cm'))
        asides.push(aside('Comment', [...all(comment, 'text'), ...all(comment, 't')].map(rawText).join(' ')));
    const heading = `Slide ${at + 1}${isHidden ? ' (hidden)' : ''}${title && `: ${title}`}`;
    composition.addHeaded(allowance.count(heading), allowance.count(text + asides.filter(Boolean).join('\n')));
  }
  return composition.done();
};
