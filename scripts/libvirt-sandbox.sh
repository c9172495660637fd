#!/usr/bin/env bash
# Runs a real libvirt daemon for tests and demos, in namespaces of its own: its guests have no route out, and nothing of
# the machine's own libvirt is touched. It prints its URL when it is ready, and ends, with every guest, when its
# standard input closes.
#
# Usage: libvirt-sandbox.sh DIR
#
# The pool `default` is DIR/pool. The folder /run/small holds only 8 MiB, and `br0` is a bridge. There is no KVM.
# From outside, the guests' serial ports are under /proc/PID/root, where PID is that of this script.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
PATH=$PATH:/usr/sbin:/sbin

if (($$ != 1)); then
  have libvirtd || die "libvirt is not installed; on Debian, run scripts/libvirt-packages.sh as root"
  as_root=()
  ((EUID == 0)) || as_root=(--user --map-root-user)
  mkdir -p "${1:?give a folder}"
  exec unshare "${as_root[@]}" --mount --net --pid --fork --kill-child --mount-proc "$0" "$(cd "$1" && pwd)"
fi

dir=$1
mkdir -p "$dir"/{etc,pool,run,var/{cache,lib,log}}
# The daemon looks up its packaged accounts even if it is told to use others.
{ cat /etc/passwd; echo 'libvirt-qemu:x:0:0::/:/bin/false'; } >"$dir/passwd"
{ cat /etc/group; printf '%s:x:0:\n' libvirt-qemu kvm; } >"$dir/group"
for file in passwd group; do mount --bind "$dir/$file" "/etc/$file"; done
for folder in var/{cache,lib,log}; do mount --bind "$dir/$folder" "/$folder"; done
mount --bind "$dir/etc" /etc/libvirt
mount -t tmpfs tmpfs /run
mkdir /run/{libvirt,small}
mount --bind "$dir/run" /run/libvirt
mount -t tmpfs -o size=8m tmpfs /run/small
mount -t sysfs sysfs /sys
# A /dev without KVM. Where that is present and does not work, the daemon probes QEMU anew at every request.
mkdir -p /run/dev/{net,pts,shm}
for device in null zero full random urandom tty net/tun; do
  [[ ! -e /dev/$device ]] || { touch "/run/dev/$device" && mount --bind "/dev/$device" "/run/dev/$device"; }
done
mount -t devpts -o newinstance,ptmxmode=666 devpts /run/dev/pts
ln -s pts/ptmx /run/dev/ptmx
ln -s /proc/self/fd /run/dev/fd
mount --rbind /run/dev /dev
ip link set lo up
ip link add br0 up type bridge

printf '%s\n' 'auth_unix_rw = "none"' 'auth_unix_ro = "none"' >/etc/libvirt/libvirtd.conf
cat >/etc/libvirt/qemu.conf <<'SETTINGS'
user = "+0"
# That is -1, which leaves the groups as they are: a user namespace may not set them.
group = "+4294967295"
swtpm_user = "+0"
swtpm_group = "+0"
security_driver = "none"
remember_owner = 0
namespaces = []
cgroup_controllers = []
stdio_handler = "file"
SETTINGS

libvirtd >"$dir/log" 2>&1 </dev/null &
until virsh --quiet --connect qemu:///system uri >/dev/null 2>&1; do
  kill -0 $! 2>/dev/null || die "libvirtd did not start: $(cat "$dir/log")"
  sleep 0.05
done
virsh --quiet --connect qemu:///system pool-create-as default dir --target "$dir/pool" >&2
echo "qemu:///system?socket=$dir/run/libvirt-sock"
# As the first process, this shell also reaps the guests, which libvirt waits for.
while read -r; do :; done
