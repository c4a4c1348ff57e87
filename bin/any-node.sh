#!/bin/sh
# Usage: any-node.sh NODE... -- SCRIPT [ARGUMENT...]
# Runs a script on the first NODE or, once an upgrade has removed that, on the best Node that can be found.
# A desktop application starts this with a bare PATH, so it uses nothing but the shell. Its input is the script's.

best=
best_major=0

consider() {
  [ -x "$1" ] || return 0
  version=$("$1" --version </dev/null 2>/dev/null)
  major=${version%%.*}
  if [ "${major#v}" -gt "$best_major" ] 2>/dev/null; then
    best=$1
    best_major=${major#v}
  fi
}

# Homebrew, nvm, fnm, Volta, asdf, mise and nodenv keep each version in a folder of its name, beside the others.
consider_other_versions() {
  folder=$1
  while [ "$folder" != "${folder%/*}" ]; do
    case ${folder##*/} in
      [0-9]*.[0-9]*.[0-9]* | v[0-9]*.[0-9]*.[0-9]*)
        for other in "${folder%/*}"/*.*.*"${1#"$folder"}"; do consider "$other"; done
        return
        ;;
    esac
    folder=${folder%/*}
  done
}

consider "$1"
kept=$best
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  if [ -z "$kept" ]; then
    consider "$1"
    consider_other_versions "$1"
  fi
  shift
done
shift
[ -n "$kept" ] || consider "$(command -v node)"

if [ -z "$best" ]; then
  echo 'nas: Node.js is no longer where it was. Install it, and run nas connect again.' >&2
  exit 127
fi
# An old Node fetches a newer one with the npm beside it.
export PATH="${best%/*}${PATH:+:$PATH}"
exec "$best" "$@"
