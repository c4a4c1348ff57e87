/** What a `Sandbox` can run. Each library is loaded at first use, and only there. */
export const JOBS = {
  extract: async () => (await import('../extraction.ts')).extract,
  pdfPage: async () => (await import('../pdf.ts')).pdfPage,
  picture: async () => (await import('../pictures.ts')).picture,
  thumbnail: async () => (await import('../thumbnail.ts')).thumbnail,
  photoFacts: async () => (await import('../media/photo-facts.ts')).photoFacts,
  videoFacts: async () => (await import('../media/video-facts.ts')).videoFacts,
  previewDocument: async () => (await import('../preview/previewing.ts')).previewDocument,
  previewMarkdown: async () => (await import('../preview/previewing.ts')).previewMarkdown,
  previewTable: async () => (await import('../preview/previewing.ts')).previewTable,
  listMembers: async () => (await import('../preview/members.ts')).listMembers,
  listPages: async () => (await import('../preview/drawing.ts')).listPages,
  drawPage: async () => (await import('../preview/drawing.ts')).drawPage,
  drawWhole: async () => (await import('../preview/drawing.ts')).drawWhole,
  outline: async () => (await import('../outlines.ts')).outline,
  links: async () => (await import('../links.ts')).linksIn,
  replace: async () => (await import('../replacing.ts')).replaceMatches,
  secrets: async () => (await import('../secrets.ts')).secretsIn,
  syntax: async () => (await import('../schema.ts')).syntaxOf,
  validate: async () => (await import('../schema.ts')).validate,
  mergeJson: async () => (await import('../merge-jobs.ts')).mergeJsonFiles,
  joinJson: async () => (await import('../merge-jobs.ts')).joinJsonFiles,
  recode: async () => (await import('../merge-jobs.ts')).recode,
  compare: async () => (await import('../loss/compare.ts')).compare,
  runsGained: async () => (await import('../loss/compare.ts')).runsGained,
  runsIn: async () => (await import('../loss/compare.ts')).runsIn,
};

export type JobName = keyof typeof JOBS;
export type Jobs = { [Name in JobName]: Awaited<ReturnType<(typeof JOBS)[Name]>> };

export interface Request {
  name: JobName;
  input: unknown[];
}

/** Part of a large input, sent ahead of its request. `index` is that input's place there. */
export interface Piece {
  index: number;
  size: number;
  start: number;
  piece: Uint8Array;
}

export type Outcome = { result: unknown } | { problem: string; pastLimit: boolean };
