#!/usr/bin/env bash
# Prints the path of a tiny bootable qcow2 image, which it builds from Debian's kernel and busybox packages if need be.
# What the guest does is tests/guest/init.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
PATH=$PATH:/usr/sbin:/sbin

init=$root/tests/guest/init
image=$tools/guest/$(cat "$0" "$init" | sha256sum | cut -c 1-12).qcow2
if [[ ! -f $image ]]; then
  say "building a test guest in ${image%/*}"
  mkdir -p "${image%/*}"
  work=$(mktemp -d "${image%/*}/work.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"

  download() {
    local kernel
    kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p') &&
      apt-get download -qq -o APT::Sandbox::User=root "$kernel" busybox-static >&2
  }
  download || { ((EUID == 0)) && apt-get update -qq >&2 && download; } ||
    die "cannot download Debian's kernel; run \`apt-get update\` as root"
  for package in *.deb; do dpkg-deb --extract "$package" packages; done
  [[ -d packages/lib ]] || ln -s usr/lib packages/lib
  version=$(ls packages/lib/modules)
  depmod --basedir packages "$version"

  mkdir -p initrd/{bin,modules}
  find packages -type f -path '*bin/busybox' -exec cp {} initrd/bin \;
  ln -s busybox initrd/bin/sh
  install "$init" initrd/init
  # shellcheck disable=SC2016 # The guest expands them.
  printf '%s\n' '#!/bin/sh' '[ "$1" != bound ] || ip address add "$ip/$mask" dev "$interface"' >initrd/bin/lease
  chmod +x initrd/bin/lease
  modprobe --dirname packages --set-version "$version" --config /dev/null --show-depends --all \
    virtio_pci virtio_blk virtio_net virtio_scsi sd_mod sr_mod isofs button evdev |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
      name=${module##*/}
      xz --decompress --stdout --force "$module" >"initrd/modules/${name%.xz}"
      echo "${name%.xz}"
    done >initrd/modules/order
  # A test loads this one itself, to see a guest without it and with it.
  find packages -name 'virtio_balloon.ko*' -exec xz --decompress --stdout --force {} \; >initrd/modules/virtio_balloon.ko
  (cd initrd && find . | bin/busybox cpio -o -H newc) >initrd.img

  cat >syslinux.cfg <<'MENU'
default linux
label linux
  kernel vmlinuz
  append initrd=initrd.img console=ttyS0 quiet loglevel=3 memhp_default_state=online scsi_mod.scan=sync mitigations=off cryptomgr.notests no_timer_check nokaslr
MENU
  cp packages/boot/vmlinuz-* vmlinuz
  truncate --size 32M disk.raw
  mformat -i disk.raw -T 65536 -h 16 -s 32 ::
  mcopy -i disk.raw vmlinuz initrd.img syslinux.cfg ::
  syslinux --install disk.raw
  qemu-img convert -O qcow2 disk.raw disk.qcow2
  mv disk.qcow2 "$image"
fi
echo "$image"
