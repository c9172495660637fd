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

checkpoints() {
  [ ! -d /etc/sonic/glebe/history ] || ls /etc/sonic/glebe/history
}

routes() {
  ip -oneline route show table all type unicast | head -n 10000
}

# sonic-cfggen prints the same, but takes a second to start.
config_db() {
  redis-cli --raw -n 4 eval '
    local tables = {}
    for _, name in ipairs(redis.call("KEYS", "*|*")) do
      local config_table, key = name:match("^(.-)|(.*)$")
      local fields, row = redis.pcall("HGETALL", name), {}
      for index = 1, #fields, 2 do
        local field, value = fields[index], fields[index + 1]
        if field:sub(-1) == "@" then
          local items = {}
          for item in (value .. ","):gmatch("(.-),") do items[#items + 1] = item end
          row[field:sub(1, -2)] = items
        elseif field ~= "NULL" then
          row[field] = value
        end
      end
      tables[config_table] = tables[config_table] or {}
      tables[config_table][key] = #fields > 0 and row or nil
    end
    return cjson.encode(tables)' 0
}

# Goes by the keys of Config DB, since APPL_DB also holds every route.
in_effect() {
  redis-cli --raw -n 4 eval '
    local found = {}
    local function look(config_table, db, prefix, fields)
      redis.call("SELECT", 4)
      local names = redis.call("KEYS", config_table .. "|*")
      redis.call("SELECT", db)
      found[config_table] = {}
      for _, name in ipairs(names) do
        local key, row = name:sub(#config_table + 2), {}
        for field, theirs in pairs(fields) do
          row[field] = redis.call("HGET", prefix .. (db == 0 and key:gsub("|", ":") or key), theirs) or nil
        end
        if next(row) then found[config_table][key] = row end
      end
    end
    look("PORTCHANNEL", 0, "LAG_TABLE:", {oper_status = "oper_status"})
    found.LAG_TABLE = found.PORTCHANNEL
    look("VLAN_MEMBER", 0, "VLAN_MEMBER_TABLE:", {tagging_mode = "tagging_mode"})
    look("VXLAN_TUNNEL_MAP", 0, "VXLAN_TUNNEL_MAP_TABLE:", {vni = "vni", vlan = "vlan"})
    look("VXLAN_EVPN_NVO", 0, "VXLAN_EVPN_NVO_TABLE:", {source_vtep = "source_vtep"})
    look("PORTCHANNEL", 6, "LAG_TABLE|", {fallback = "runner.fallback", fast_rate = "runner.fast_rate"})
    for _, kind in ipairs({"", "VLAN_", "VLAN_SUB_", "PORTCHANNEL_", "LOOPBACK_"}) do
      look(kind .. "INTERFACE", 6, "INTERFACE_TABLE|", {vrf_name = "vrf"})
    end
    return cjson.encode(found)' 0
}

part connection printf %s "${SSH_CONNECTION:-}"
part version file /etc/sonic/sonic_version.yml
part platform platform
part locked is_locked
part last-run file /run/glebe/last-run.json
part routing vtysh -c 'show daemons' -c 'show running-config' -c 'show bgp vrf all summary json' \
  -c 'show evpn vni detail json' -c 'show bgp vrf all neighbors json'
part running config_db
part saved file /etc/sonic/config_db.json
part frr-file file /etc/sonic/frr/frr.conf
part spellings-file file /etc/sonic/glebe-frr-spellings.json
part memory file /etc/sonic/glebe/settings.json
part drain file /etc/sonic/frr/glebe-drain.json
part checkpoints checkpoints
part in-effect in_effect
part routes routes
part snmp-file file /etc/sonic/snmp.yml
part acl-file file /etc/sonic/iptables.json
part ipv4-rules iptables -w -S
part ipv6-rules ip6tables -w -S
