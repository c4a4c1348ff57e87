/** What a `Sandbox` can run. Each library is loaded at first use, and only there. */
export const JOBS = {
  pdfText: async () => (await import('../documents/pdf.ts')).pdfText,
  pdfPage: async () => (await import('../documents/pdf.ts')).pdfPage,
  docxText: async () => (await import('../documents/docx.ts')).docxText,
  picture: async () => (await import('../documents/pictures.ts')).picture,
  outline: async () => (await import('../documents/outlines.ts')).outline,
  links: async () => (await import('../checks/links.ts')).linksIn,
  secrets: async () => (await import('../checks/secrets.ts')).secretsIn,
  syntax: async () => (await import('../checks/schema.ts')).syntaxOf,
  validate: async () => (await import('../checks/schema.ts')).validate,
};

export type JobName = keyof typeof JOBS;
export type Jobs = { [Name in JobName]: Awaited<ReturnType<(typeof JOBS)[Name]>> };

export interface Request {
  name: JobName;
  input: unknown[];
}

export type Outcome = { result: unknown } | { problem: string };
