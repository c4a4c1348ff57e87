import { TOTP } from 'otpauth';

/** An authenticator app. Each code that it gives is for a later half minute than the last, so it works only twice at once. */
export function authenticator(secret, now = Date.now) {
  const app = new TOTP({ secret: secret.replace(/\s/g, '') });
  let last = 0;
  return () => app.generate({ timestamp: (last = Math.max(now(), last + 30_000)) });
}

/** Gives the app. */
export async function addSecondFactor(user, password, now) {
  const code = authenticator((await user.call('operator/second_factor/begin', { password })).key, now);
  await user.call('operator/second_factor/confirm', { one_time_code: code() });
  return code;
}
