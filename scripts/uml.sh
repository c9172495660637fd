#!/usr/bin/env bash
# Runs a command as root under user-mode-linux, whose kernel has the VRF and 802.1Q devices that a host may lack.
#
#   scripts/uml.sh COMMAND [ARGUMENT...]
#
# The guest has no network but its loopback. It sees the machine's files read-only, and has an empty /run and /dev/shm,
# which is its TMPDIR. The command keeps the working folder and the variables; both its streams arrive on stdout, and
# its exit code becomes this script's.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

modules=(ipv6 bridge veth vxlan vrf 8021q iptable_filter ip6table_filter xt_tcpudp xt_conntrack xt_hl xt_comment
  xt_multiport)

(($# > 0)) || die "usage: $0 COMMAND [ARGUMENT...]"
need_packages user-mode-linux kmod

work=$(mktemp -d /tmp/glebe-uml.XXXXXX)
guest=
# shellcheck disable=SC2329 # The trap calls it.
finish() {
  # The guest's kernel leads a process group of its own, with a process for each of the guest's.
  if [[ -n $guest ]]; then kill -KILL -- "-$guest" 2>/dev/null || true; fi
  rm -rf "$work"
}
trap finish EXIT

mkdir "$work/lib"
ln -s /usr/lib/uml/modules "$work/lib/modules"
: >"$work/output"
{
  export -p
  printf 'export TMPDIR=/dev/shm\ncd %q && exec' "$PWD"
  printf ' %q' "$@"
} >"$work/command"

cat >"$work/init" <<INIT
#!/bin/bash
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
set -e
mount -n -t proc proc /proc
mount -n -t sysfs sysfs /sys
mount -n -t tmpfs -o mode=755 tmpfs /run
mkdir -p /dev/pts /dev/shm /run/work
mount -n -t devpts devpts /dev/pts
mount -n -t tmpfs tmpfs /dev/shm
mount -n -t hostfs -o $work hostfs /run/work
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
modprobe -d $work -a ${modules[*]}
ip link set lo up
set +e
bash /run/work/command </dev/null >>/run/work/output 2>&1
echo \$? >/run/work/status
sync
echo o >/proc/sysrq-trigger
sleep 60
INIT
chmod +x "$work/init"

# Its memory is a file in TMPDIR, and it signals its whole process group when it ends.
TMPDIR=/dev/shm setsid linux.uml mem=2G root=/dev/root rootfstype=hostfs rootflags=/ ro "init=$work/init" \
  con=null con0=null,fd:1 "uml_dir=$work" </dev/null >"$work/console" 2>&1 &
guest=$!
tail -n +1 -f -s 0.1 --pid="$guest" "$work/output"
guest=

[[ -s $work/status ]] || die "the guest ended before the command did: $(tail -n 20 "$work/console")"
exit "$(<"$work/status")"
