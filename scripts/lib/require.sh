# shellcheck shell=bash

# Installs the Debian packages whose command or file is missing. Each argument is PACKAGE, COMMAND=PACKAGE or /FILE=PACKAGE.
require() {
  local need missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for need in "$@"; do
    [[ ${need%=*} == /* && -e ${need%=*} ]] || command -v "${need%=*}" >/dev/null || missing+=("${need#*=}")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
  if command -v apt-get >/dev/null; then
    echo "$0: installing ${missing[*]}." >&2
    "${apt[@]}" update >&2 && "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2 && return 0
  fi
  echo "$0: this needs ${missing[*]}. Install that with your package manager, and try again." >&2
  exit 1
}

# Takes the board, among any other words.
require_qemu() {
  if [[ " $* " =~ \ (generic-arm64|rpi[45])\  ]]; then
    require qemu-system-aarch64=qemu-system-arm /usr/share/AAVMF/AAVMF_CODE.fd=qemu-efi-aarch64
  fi
  require qemu-system-x86_64=qemu-system-x86 qemu-img=qemu-utils /usr/share/OVMF/OVMF_CODE_4M.fd=ovmf xz=xz-utils
}

require_mounts() {
  require fusermount3=fuse3 /usr/sbin/smbd=samba smbclient \
    "/usr/lib/$(uname -m)-linux-gnu/samba/vfs/fruit.so=samba-vfs-modules" \
    "/usr/lib/$(uname -m)-linux-gnu/libnss_wrapper.so=libnss-wrapper"
}

require_readers() {
  local needs=(bwrap=bubblewrap tesseract=tesseract-ocr) language known
  known=$(tesseract --list-langs 2>/dev/null || true)
  for language in eng spa; do
    grep -qx "$language" <<<"$known" || needs+=("tesseract-ocr-$language")
  done
  require "${needs[@]}"
}

# As require_readers, but only where nobody need be asked, only once for a user, and never failing.
offer_readers() {
  local tried=${XDG_CACHE_HOME:-${HOME:-}/.cache}/agent-nas/readers-tried
  [[ ! -e $tried ]] && command -v apt-get >/dev/null && mkdir -p "${tried%/*}" 2>/dev/null && touch "$tried" || return 0
  ((EUID == 0)) || sudo --non-interactive true 2>/dev/null || return 0
  (require_readers) </dev/null || echo "$0: starting without them." >&2
}

# Debian 12's rclone is too old for today's S3 checksums and for "serve s3", so conda-forge's comes first where it can be had.
require_rclone() {
  local home=${XDG_CACHE_HOME:-$HOME/.cache}/agent-nas/rclone
  [[ -x $home/bin/rclone ]] || ! command -v micromamba >/dev/null ||
    micromamba create --yes --quiet --prefix "$home" --channel conda-forge rclone >&2
  [[ ! -x $home/bin/rclone ]] || PATH=$home/bin:$PATH
  require rclone
}

# The keeper needs restic 0.17 or later, as the image has, and Debian 12's is older. Its tests look here first.
require_new_restic() {
  local home=${XDG_CACHE_HOME:-$HOME/.cache}/agent-nas/restic
  [[ -x $home/bin/restic ]] || ! command -v micromamba >/dev/null ||
    micromamba create --yes --quiet --prefix "$home" --channel conda-forge restic >&2
}
