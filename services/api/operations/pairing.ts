import { z } from 'zod';
import { rfc3339 } from '../../core/base/time.ts';
import { pairingDeadline, type PairingRequest } from '../../core/access/pairing.ts';
import * as field from '../fields.ts';
import { operation } from '../operation.ts';

export const pairingOperations = {
  'pairing/request': operation({
    summary: 'Ask the owner for a lease, whose token the asker makes itself',
    public: true,
    input: {
      name: z.string().trim().min(1).max(200).describe('What is asking, for the owner'),
      role: field.word,
      person: field.personName.optional().describe('The member whose agent it is to be'),
      token_sha256: z.string().regex(/^[\da-f]{64}$/, "give the token's SHA-256 in lower-case hex"),
    },
    output: { pairing_id: z.string(), code: z.string().describe('The owner sees it too'), expires_at: field.time },
    run({ box }, { name, role, person, token_sha256 }) {
      const gate = box.pairing.request({ name, role, person, token_sha256 });
      const { code } = gate.request as PairingRequest;
      return { pairing_id: gate.id, code, expires_at: rfc3339(pairingDeadline(gate).expires_at) };
    },
  }),

  'operator/gates/claim': operation({
    summary: 'Take a request to pair that names nobody, by the code that its computer shows',
    members: true,
    writes: true,
    input: { code: z.string().max(100) },
    output: { gate_id: z.string() },
    run: ({ box, lease }, { code }) => ({
      gate_id: box.pairing.claim(
        lease,
        code
          .normalize('NFKC')
          .replace(/\D/g, '')
          .replace(/^\d{3}/, '$&-'),
      ).id,
    }),
  }),

  'pairing/status': operation({
    summary: "Show the owner's answer to a request to pair",
    public: true,
    input: { pairing_id: field.id },
    output: { status: z.enum(['pending', 'approved', 'denied', 'expired']), reason: z.string().optional() },
    run({ box }, input) {
      const { status, reason } = box.pairing.get(input.pairing_id);
      return { status: status === 'withdrawn' ? 'expired' : status, reason: reason ?? undefined };
    },
  }),
};
