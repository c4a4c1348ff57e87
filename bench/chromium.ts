import { execa } from 'execa';
import { chromium, type Browser } from 'playwright-core';

/** The system's Chromium, which may reach loopback and nothing else. */
export async function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? (await execa('which', ['chromium'])).stdout,
    args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}
