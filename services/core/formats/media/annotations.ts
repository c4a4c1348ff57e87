/** What people typed into a PDF afterwards, which is no part of its pages' own text. */

/** As pdf.js gives it. */
interface Annotation {
  subtype: string;
  rect: number[] | null;
  hidden?: boolean;
  password?: boolean;
  fieldName?: string;
  /** The field's label, where the form has one. */
  alternativeText?: string;
  fieldValue?: unknown;
  checkBox?: boolean;
  radioButton?: boolean;
  pushButton?: boolean;
  exportValue?: string;
  buttonValue?: string;
  options?: { exportValue: string; displayValue: string }[];
  contentsObj?: { str: string };
  titleObj?: { str: string };
  textContent?: string[];
}

const oneLine = (text = ''): string => text.replace(/\s+/g, ' ').trim();

function valueOf({ fieldValue, options, ...field }: Annotation): string {
  if (field.hidden || field.password || field.pushButton) return '';
  if (field.checkBox || field.radioButton) {
    const own = (field.checkBox ? field.exportValue : field.buttonValue) ?? 'Off';
    if (own === 'Off' || fieldValue !== own) return '';
    return /^(yes|on)$/i.test(own) ? 'checked' : `checked (${own})`;
  }
  const values = [fieldValue].flat().filter((value) => typeof value === 'string');
  return values.map((value) => options?.find((each) => each.exportValue === value)?.displayValue ?? value).join(', ');
}

function noteOf(annotation: Annotation): string {
  const { subtype, alternativeText, fieldName, contentsObj, titleObj, textContent } = annotation;
  if (subtype === 'Widget') {
    const value = oneLine(valueOf(annotation));
    return value && `[Field] ${oneLine(alternativeText) || oneLine(fieldName)}: ${value}`;
  }
  // A pop-up repeats its parent, and a link's contents only describe it.
  if (subtype === 'Popup' || subtype === 'Link') return '';
  const [text, author] = [oneLine(contentsObj?.str) || oneLine(textContent?.join(' ')), oneLine(titleObj?.str)];
  return text && `[${subtype === 'FreeText' ? 'Added text' : 'Comment'}${author && ` by ${author}`}] ${text}`;
}

/** A line for each filled field and each comment, from the top of the page down. */
export function notesOf(annotations: unknown[]): string[] {
  const top = ({ rect }: Annotation): number => Math.round((rect?.[3] ?? 0) / 6);
  const sorted = (annotations as Annotation[]).toSorted(
    (a, b) => top(b) - top(a) || (a.rect?.[0] ?? 0) - (b.rect?.[0] ?? 0),
  );
  return sorted.map(noteOf).filter(Boolean);
}
