/** Each script does its work in one block, so that a download that is cut short runs nothing. */
import { PACKAGE_ROUTE } from './package.ts';

/** The launcher runs on this, and fetches the Node that the rest needs. */
const OLDEST_NODE = 18;

const NO_NODE = `Node.js ${OLDEST_NODE} or later, with npm, is needed. Install it from https://nodejs.org, then run this again.`;
const NPM_FAILED = 'npm could not install the package. It needs to reach its registry, for the dependencies.';

/** The native modules come prebuilt. With scripts on, npm would start node-gyp anyway. */
const NPM_INSTALL = 'install --global --ignore-scripts --no-audit --no-fund --loglevel=error';

export function shellInstaller(origin: string): string {
  return `#!/bin/sh
# Installs the nas command for this user, under $NAS_PREFIX or ~/.local.
set -eu

fail() {
  printf 'nas: %s\\n' "$1" >&2
  exit 1
}

install_nas() {
  box='${origin.replaceAll("'", `'\\''`)}'
  prefix=\${NAS_PREFIX:-$HOME/.local}
  no_node='${NO_NODE}'

  command -v node >/dev/null || fail "There is no node on PATH. $no_node"
  command -v npm >/dev/null || fail "There is no npm on PATH. $no_node"
  version=$(node --version)
  major=\${version%%.*}
  [ "\${major#v}" -ge ${OLDEST_NODE} ] || fail "This is Node $version. $no_node"

  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  if command -v curl >/dev/null; then
    curl -fsSLg -o "$work/agent-nas.tgz" "$box${PACKAGE_ROUTE}"
  else
    wget -q -O "$work/agent-nas.tgz" "$box${PACKAGE_ROUTE}"
  fi || fail "Could not download $box${PACKAGE_ROUTE}."

  printf 'Installing nas under %s\\n' "$prefix"
  npm ${NPM_INSTALL} --prefix "$prefix" "$work/agent-nas.tgz" ||
    fail '${NPM_FAILED}'
  version=$("$prefix/bin/nas" --version) || fail 'It was installed, but does not start.'

  printf 'Installed nas %s.\\n' "$version"
  case ":$PATH:" in
    *":$prefix/bin:"*) ;;
    *) printf 'Add %s to your PATH, or type the full path of nas.\\n' "$prefix/bin" ;;
  esac
  printf 'Next: nas connect --url %s\\n' "$box"
}

install_nas </dev/null
`;
}

/** It throws, since `exit` under `iex` would close the person's window. */
export function powershellInstaller(origin: string): string {
  return `# Installs the nas command for this user, under $env:NAS_PREFIX or npm's folder in AppData.
& {
  $ErrorActionPreference = 'Stop'
  $ProgressPreference = 'SilentlyContinue'
  $box = '${origin.replaceAll("'", "''")}'
  $prefix = if ($env:NAS_PREFIX) { $env:NAS_PREFIX } else { Join-Path $env:APPDATA 'npm' }
  $noNode = '${NO_NODE}'

  # Applications only: the default execution policy refuses npm.ps1.
  $node = Get-Command node -CommandType Application -ErrorAction SilentlyContinue | Select-Object -First 1
  $npm = Get-Command npm.cmd, npm -CommandType Application -ErrorAction SilentlyContinue | Select-Object -First 1
  if (-not $node) { throw "There is no node on PATH. $noNode" }
  if (-not $npm) { throw "There is no npm on PATH. $noNode" }
  $version = & $node.Source --version
  if ([int]$version.TrimStart('v').Split('.')[0] -lt ${OLDEST_NODE}) { throw "This is Node $version. $noNode" }

  $package = Join-Path ([IO.Path]::GetTempPath()) "agent-nas-$([guid]::NewGuid()).tgz"
  try {
    Invoke-WebRequest -UseBasicParsing -Uri "$box${PACKAGE_ROUTE}" -OutFile $package
    Write-Host "Installing nas under $prefix"
    & $npm.Source ${NPM_INSTALL} --prefix $prefix $package
    if ($LASTEXITCODE -ne 0) { throw '${NPM_FAILED}' }
  } finally {
    Remove-Item -LiteralPath $package -ErrorAction SilentlyContinue
  }
  # That policy would refuse nas.ps1 too, and PowerShell prefers it to nas.cmd.
  Remove-Item -LiteralPath (Join-Path $prefix 'nas.ps1') -ErrorAction SilentlyContinue

  Write-Host 'Installed nas.'
  if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $prefix) {
    Write-Host "Add $prefix to your PATH, or type the full path of nas."
  }
  Write-Host "Next: nas connect --url $box"
}
`;
}
