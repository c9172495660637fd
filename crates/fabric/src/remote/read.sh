#!/bin/sh
# Prints the state of a SONiC switch and changes nothing. Each part ends in a line of marker, name and exit status.
# The marker is the first line of stdin.

read -r marker

part() {
  name=$1
  shift
  "$@" </dev/null
  printf '\n%s %s %s\n' "$marker" "$name" "$?"
}

# A missing file must not be mistaken for one that cannot be read.
file() {
  [ -e "$1" ] || return 44
  cat "$1"
}

is_locked() {
  [ -d /run/glebe ] && ! flock --shared --nonblock /run/glebe true
}

platform() {
  [ -r /etc/sonic/sonic-environment ] || return 44
  while IFS='=' read -r key value; do
    [ "$key" != PLATFORM ] || model=$value
  done </etc/sonic/sonic-environment
  file "/usr/share/sonic/device/${model:-unknown}/platform.json"
}

part connection printf %s "${SSH_CONNECTION:-}"
part version file /etc/sonic/sonic_version.yml
part platform platform
part locked is_locked
part last-run file /run/glebe/last-run.json
part running sonic-cfggen -d --print-data
part saved file /etc/sonic/config_db.json
part routing vtysh -c 'show daemons' -c 'show running-config' -c 'show bgp vrf all summary json' \
  -c 'show evpn vni detail json' -c 'show bgp vrf all neighbors json'
part frr-file file /etc/sonic/frr/frr.conf
part frr-reload docker exec bgp test -x /usr/lib/frr/frr-reload.py
part snmp-file file /etc/sonic/snmp.yml
part acl-file file /etc/sonic/iptables.json
if [ -s /etc/sonic/iptables.json ]; then
  part ipv4-rules iptables -w -S
  part ipv6-rules ip6tables -w -S
fi
