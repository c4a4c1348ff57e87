/** Finding a box, setting it up and logging in. */
import type { Command } from 'commander';
import { ApiError, Client } from '../api/client.ts';
import type { Reply, Request } from '../api/table.ts';
import { boxUrl, clientOf, saveLogin, type GlobalOptions } from './connection.ts';
import { discover } from './discover.ts';
import { print } from './operations.ts';
import { ask, askSecret } from './prompts.ts';
import { plain, table } from './render.ts';

async function chooseBox(options: GlobalOptions): Promise<string> {
  if (options.url ?? process.env.NAS_URL) return boxUrl(options);
  const boxes = await discover();
  console.error(table(boxes));
  return boxUrl({
    url: await ask(
      "The box's address",
      boxes[0]?.addresses.find((address) => address.includes('.')),
    ),
  });
}

async function choosePool(owner: Client, password: string, encrypt: boolean): Promise<void> {
  const { disks } = await owner.call('operator/system/disks');
  console.error(table(disks, ['name', 'size', 'model', 'serial', 'contents', 'unusable']));
  for (const { name, guid } of new Map(
    disks.flatMap(({ pool }) => (pool ? [[pool.guid, pool] as const] : [])),
  ).values()) {
    if (!/^y/i.test(await ask(plain(`These disks hold the pool "${name}". Use it as it is? (yes or no)`), 'yes')))
      continue;
    return void (await owner.call('operator/system/import_pool', { guid, password }));
  }
  const names = (await ask('Disks to erase for the pool, such as "sdb sdc"'))
    .split(/[\s,]+/)
    .map((name) => name.replace('/dev/', ''));
  const usual = ['single', 'mirror'][names.length - 1] ?? 'raidz';
  const layout = await ask('Layout: single, or mirror or raidz, which survive a failed disk', usual);
  const confirm: string[] = [];
  for (const { name, confirmation } of disks.filter((disk) => names.includes(disk.name) && !disk.unusable)) {
    if ((await ask(plain(`Type ${name} to ${confirmation}`))) !== name) throw new Error('Nothing was erased.');
    confirm.push(confirmation);
  }
  const request = {
    layout: layout.toLowerCase(),
    disks: names,
    confirm,
    password,
    new_passphrase: encrypt ? await askSecret('new_passphrase') : undefined,
  };
  const { recovery_key } = await owner.call(
    'operator/system/create_pool',
    request as Request<'operator/system/create_pool'>,
  );
  if (recovery_key) console.log(`Write down the pool's recovery key. It is shown once: ${plain(recovery_key)}`);
}

async function logIn(client: Client, password: string): Promise<Reply<'system/login'>> {
  try {
    return await client.call('system/login', { password });
  } catch (error) {
    if (!(error instanceof ApiError) || error.body.details.secret_required !== 'one_time_code') throw error;
    return client.call('system/login', { password, one_time_code: await askSecret('one_time_code') });
  }
}

async function setUp(url: string, encrypt: boolean): Promise<void> {
  const stranger = clientOf(url);
  const { claimed, claim_needs_code, pool, warnings, name: current } = await stranger.call('system/setup');
  for (const warning of warnings) console.error(plain(warning));
  const code = !claimed && claim_needs_code ? await ask("The set-up code on the box's screen") : undefined;
  const name = claimed ? current : await ask('A name for the box', current);
  const password = await askSecret(claimed ? 'password' : 'new_password');
  const login = claimed
    ? await logIn(stranger, password)
    : await stranger.call('system/claim', { name, password, code });
  saveLogin(stranger.url, login.token);
  if ('recovery_code' in login)
    console.log(`Write down this recovery code. It is shown once: ${plain(String(login.recovery_code))}`);
  if (pool === 'missing')
    throw new Error("Connect the pool's disks, and see: nas system holdup. Or give it up with: nas system forget-pool");
  if (pool === 'suspended') throw new Error('The box has lost contact with its disks. Check their cables and power.');
  const owner = new Client(url, login.token);
  if (pool === 'none') await choosePool(owner, password, encrypt);
  if ((await stranger.call('system/setup')).pool === 'locked')
    await owner.call('operator/system/unlock', { passphrase: await askSecret('passphrase') });
  console.log('The box is ready, and you are logged in for an hour. Next: nas import ./Documents /docs');
}

export function addSetup(program: Command): void {
  const globals = (): GlobalOptions => program.opts<GlobalOptions>();
  program
    .command('discover')
    .description('List the boxes on this network')
    .action(async () => print({ boxes: await discover() }, globals().json));

  program
    .command('setup')
    .description('Claim a new box, and make or import its pool')
    .option('--encrypt', 'Encrypt a new pool. The box then needs a passphrase at each start')
    .action(async ({ encrypt = false }: { encrypt?: boolean }) => setUp(await chooseBox(globals()), encrypt));

  program
    .command('login')
    .description("Trade the owner's password for an operator token, which later commands use for an hour")
    .action(async () => {
      const client = clientOf(boxUrl(globals()));
      const login = await logIn(client, await askSecret('password'));
      saveLogin(client.url, login.token);
      print(globals().json ? login : { url: client.url, expires_at: login.expires_at }, globals().json);
    });
}
