import { join } from 'node:path';
import type { Served } from './samba.ts';

/** NFSv4 only. Ganesha caches no attributes or listings, since the box changes files behind its back. */
export function ganeshaSettings(dir: string, port: number, address: string | undefined, shares: Served[]): string {
  const exports = shares.map(
    ({ id, name, path, uid, clients = [] }) => `EXPORT {
  Export_Id = ${id}; Path = "${path}"; Pseudo = "/${name}"; Filesystem_Id = ${id}.1;
  Disable_ACL = true; Protocols = 4; SecType = sys; Access_Type = None; Attr_Expiration_Time = 0;
  Squash = All_Squash; Anonymous_Uid = ${uid}; Anonymous_Gid = ${uid};
  FSAL { Name = VFS; }
  CLIENT { Protocols = 4; Clients = ${clients.join(', ')}; Access_Type = RW; }
}
`,
  );
  return `NFS_CORE_PARAM { Protocols = 4; NFS_Port = ${port}; ${address ? `Bind_addr = ${address}; ` : ''}Enable_UDP = false; Enable_RQUOTA = false; }
NFSv4 { Graceless = true; Only_Numeric_Owners = true; RecoveryRoot = "${join(dir, 'nfs')}"; }
NFS_KRB5 { Active_krb5 = false; }
MDCACHE { Dir_Chunk = 0; }
${exports.join('')}`;
}
