/** What a job may ask of the box while it runs, since it can open no file and start no program itself. */

/** A picture of one byte a pixel, where 0 is black. */
export interface Grey {
  width: number;
  height: number;
  pixels: Uint8Array;
}

/** The box must not trust a question, which comes from a process that has parsed a stranger's file. */
export interface Host {
  /** Part of the job's file. It is short only at the file's end, or once the job has had its share. */
  bytes(start: number, length: number): Promise<Uint8Array>;
  /** Tesseract's table of the words in a picture, or null past a limit. */
  words(picture: Grey, mayHaveColumns: boolean): Promise<string | null>;
  /** Waits until the box can spare all of a parser's memory. */
  room(): Promise<void>;
}

export interface Question {
  wants: keyof Host;
  input: unknown[];
}

export interface Answer {
  answer: unknown;
}

/** The box answers in the order of the questions. */
const waiting: ((answer: unknown) => void)[] = [];
let send: ((question: Question) => void) | undefined;

/** Returns what takes the answers. */
export function connectHost(sender: (question: Question) => void): (message: Answer) => void {
  send = sender;
  return ({ answer }) => waiting.shift()?.(answer);
}

function ask<Result>(wants: keyof Host, input: unknown[]): Promise<Result> {
  return new Promise((resolve) => {
    if (!send) throw new Error('Only a job in a sandbox has a host.');
    waiting.push(resolve as (answer: unknown) => void);
    send({ wants, input });
  });
}

export const host: Host = {
  bytes: (...input) => ask('bytes', input),
  words: (...input) => ask('words', input),
  room: () => ask('room', []),
};
