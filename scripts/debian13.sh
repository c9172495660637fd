#!/usr/bin/env bash
# Runs a command as root in Debian 13, whose FRR is version 10.
#
#   scripts/debian13.sh COMMAND [ARGUMENT...]
#
# The system is installed into .tools once. The command sees the checkout and /tmp at their own paths.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

(($# > 0)) || die "usage: $0 COMMAND [ARGUMENT...]"
((EUID == 0)) || die "this needs root"
system=$tools/debian13
packages=(frr frr-pythontools redis-server openssh-server iptables iproute2 iputils-ping lldpd sudo python3 procps git)

if [[ ! -e $system/installed || $(<"$system/installed") != "${packages[*]}" ]]; then
  need_packages debootstrap
  say "installing Debian 13 into $system"
  rm -rf "$system"
  # In a namespace of its own, so that an interrupted run leaves no mount behind.
  unshare --mount debootstrap --variant=minbase trixie "$system" >&2
  printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$system/usr/sbin/policy-rc.d"
  DEBIAN_FRONTEND=noninteractive chroot "$system" apt-get install -qq -y --no-install-recommends "${packages[@]}" >&2
  echo "${packages[*]}" >"$system/installed"
fi

# The lab makes namespaces, which a chroot may not.
# shellcheck disable=SC2016 # The inner shell expands them.
exec unshare --mount bash -ec '
  system=$1 checkout=$2 here=$PWD
  shift 2
  mount --bind "$system" "$system"
  for folder in /proc /sys /dev /tmp "$checkout"; do
    mkdir -p "$system$folder"
    mount --rbind "$folder" "$system$folder"
  done
  cd "$system"
  mkdir -p host
  /usr/sbin/pivot_root . host
  export PATH=/usr/sbin:/usr/bin
  hash -r
  umount --lazy /host
  cd "$here"
  exec "$@"' "$0" "$system" "$root" "$@"
