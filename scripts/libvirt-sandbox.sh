#!/usr/bin/env bash
# Runs real libvirt daemons for tests and demos, in namespaces of their own: their guests have no route out, and nothing
# of the machine's own libvirt is touched. It prints each URL when all are ready, and ends, with every guest, when its
# standard input closes.
#
# Usage: libvirt-sandbox.sh DIR [HOST...]
#
# The pool `default` is DIR/pool. The folder /run/small holds only 8 MiB, and `br0` is a bridge. There is no KVM.
# From outside, the guests' serial ports are under /proc/PID/root, where PID is that of this script.
#
# With HOSTs, each has its own DIR/pool, which is DIR/HOST/pool from outside, and all have the pool `shared` in
# DIR/shared. Their bridges are on one switch, 198.51.100.0/24. An input line `HOST COMMAND` runs the command on that
# host, and is answered with its exit status.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
PATH=$PATH:/usr/sbin:/sbin

if (($$ != 1)); then
  have libvirtd || die "libvirt is not installed; on Debian, run scripts/libvirt-packages.sh as root"
  as_root=()
  ((EUID == 0)) || as_root=(--user --map-root-user)
  mkdir -p "${1:?give a folder}"
  exec unshare "${as_root[@]}" --mount --net --pid --fork --kill-child --mount-proc "$0" "$(cd "$1" && pwd)" "${@:2}"
fi

dir=$1
hosts=("${@:2}")
mkdir -p "$dir/pool"
# The daemon looks up its packaged accounts even if it is told to use others.
{ cat /etc/passwd; echo 'libvirt-qemu:x:0:0::/:/bin/false'; } >"$dir/passwd"
{ cat /etc/group; printf '%s:x:0:\n' libvirt-qemu kvm; } >"$dir/group"
for file in passwd group; do mount --bind "$dir/$file" "/etc/$file"; done
mount -t tmpfs tmpfs /run
# A /dev without KVM. Where that is present and does not work, the daemon probes QEMU anew at every request.
mkdir -p /run/dev/{net,pts,shm}
for device in null zero full random urandom tty net/tun; do
  [[ ! -e /dev/$device ]] || { touch "/run/dev/$device" && mount --bind "/dev/$device" "/run/dev/$device"; }
done
mount -t devpts -o newinstance,ptmxmode=666 devpts /run/dev/pts
ln -s pts/ptmx /run/dev/ptmx
ln -s /proc/self/fd /run/dev/fd
mount --rbind /run/dev /dev

# start_host DIR HOME: makes the present namespaces a host that keeps its files in HOME.
start_host() {
  local dir=$1 home=$2 folder
  mkdir -p "$home"/{etc,pool,run,var/{cache,lib,log}}
  for folder in var/{cache,lib,log}; do mount --bind "$home/$folder" "/$folder"; done
  mount --bind "$home/etc" /etc/libvirt
  mount -t tmpfs tmpfs /run
  [[ $home == "$dir" ]] || mount --bind "$home/pool" "$dir/pool"
  mkdir /run/{libvirt,lock,small}
  mount --bind "$home/run" /run/libvirt
  mount -t tmpfs -o size=8m tmpfs /run/small
  mount -t sysfs sysfs /sys
  ip link set lo up
  ip link add br0 up type bridge

  printf '%s\n' 'auth_unix_rw = "none"' 'auth_unix_ro = "none"' "host_uuid = \"$(</proc/sys/kernel/random/uuid)\"" \
    >/etc/libvirt/libvirtd.conf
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

  libvirtd >"$home/log" 2>&1 </dev/null &
  until virsh --quiet --connect qemu:///system uri >/dev/null 2>&1; do
    kill -0 $! 2>/dev/null || die "libvirtd did not start: $(cat "$home/log")"
    sleep 0.05
  done
  virsh --quiet --connect qemu:///system pool-create-as default dir --target "$dir/pool" >&2
}

if ((${#hosts[@]} == 0)); then
  start_host "$dir" "$dir"
  echo "qemu:///system?socket=$dir/run/libvirt-sock"
  # As the first process, this shell also reaps the guests, which libvirt waits for.
  while read -r; do :; done
  exit
fi

on() { nsenter --target "${keepers[$1]}" --mount --net --uts bash -euc "$2" </dev/null >&2; }

declare -A keepers
export -f start_host die
mkdir -p "$dir/shared"
echo '127.0.0.1 localhost' >"$dir/hosts"
mount --bind "$dir/hosts" /etc/hosts
ip link add switch up type bridge
starts=()
for host in "${hosts[@]}"; do
  unshare --mount --net --uts sleep infinity &
  keepers[$host]=$!
  until [[ $(<"/proc/$!/comm") == sleep ]]; do sleep 0.01; done
  address=198.51.100.${#keepers[@]}
  echo "$address $host" >>"$dir/hosts"
  ip link add "$host" up master switch type veth peer name eth0 netns $!
  on "$host" "hostname $host; start_host ${dir@Q} ${dir@Q}/$host
    ip link set eth0 up master br0; ip address add $address/24 dev br0
    virsh --quiet --connect qemu:///system pool-create-as shared dir --target ${dir@Q}/shared" &
  starts+=($!)
done
for start in "${starts[@]}"; do wait "$start"; done
for host in "${hosts[@]}"; do echo "qemu:///system?socket=$dir/$host/run/libvirt-sock"; done
while read -r host command; do
  on "$host" "$command" && echo 0 || echo $?
done
