# shellcheck shell=bash
# Source this to get Node 24 first on PATH, with node_modules/ and dist/ up to date. It sets NAS_ROOT (the checkout)
# and NAS_NODE, writes only to stderr, and leaves the working directory alone.

NAS_ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)

if ! command -v node >/dev/null; then
  echo 'nas: there is no node on PATH. Install Node 24 (or any Node from 18, which will fetch it), and try again.' >&2
  exit 1
fi

# shellcheck source=scripts/lib/require.sh
source "$NAS_ROOT/scripts/lib/require.sh"

NAS_NODE=$(node "$NAS_ROOT/scripts/lib/ready.js") || exit
export PATH="${NAS_NODE%/*}:$PATH"
