//! The planner, against a switch that is only a value. An independent library applies its patches.

use glebe_core::Impact;
use glebe_fabric::configdb::{ConfigDb, INTERFACE_TABLES};
use glebe_fabric::frr::FrrConfig;
use glebe_fabric::observed::{Client, Observed, Peer, Routing};
use glebe_fabric::plan::{Action, Plan, plan};
use glebe_fabric::platform::built_in;
use glebe_fabric::{Equipment, Fabric, render};
use glebe_inventory::{Inventory, Options};
use serde_json::{Value, json};

use super::files::{Files, edited, leaf, without};
use super::random;

const HWSKU: &str = "Accton-AS7326-56X";

fn with_intent<T>(variables: &str, work: impl FnOnce(&glebe_fabric::intent::Intent) -> T) -> T {
    let files = Files::of(&[variables]);
    let inventory = Inventory::load(&files.path("hosts.yml"), &Options::default()).unwrap();
    let fabric = Fabric::read(&inventory, None, Equipment::Asked).unwrap();
    assert!(fabric.is_valid(), "{:?}\n{variables}", fabric.problems);
    work(&fabric.switches[0].intent)
}

#[derive(Clone)]
struct Switch(Observed);

impl Switch {
    fn new(branch: &str) -> Self {
        let mut db = with_intent("{}", |intent| render::ports(intent, &built_in(HWSKU).unwrap()));
        db.set("DEVICE_METADATA", "localhost", "hwsku", HWSKU);
        db.set("FEATURE", "lldp", "state", "enabled");
        Self(Observed {
            branch: Some(branch.into()),
            saved: Some(db.clone()),
            db,
            routing: Some(Routing {
                daemons: ["zebra", "bgpd", "staticd"].map(Into::into).into(),
                ..Routing::default()
            }),
            routes: Some(vec!["198.51.100.2/32".parse().unwrap()]),
            client: Some(Client { address: [192, 0, 2, 200].into(), port: 22 }),
            ..Observed::default()
        })
    }

    /// The first leaf, with its peerings up.
    fn in_service() -> Self {
        let mut switch = Self::new("ec202111");
        switch.apply(&leaf(1));
        let peer = |(vrf, neighbor): (&str, &str)| Peer {
            vrf: vrf.into(),
            neighbor: neighbor.into(),
            state: "Established".into(),
            group: neighbor.starts_with("Ethernet").then(|| "FABRIC".into()),
            ..Peer::default()
        };
        switch.routing().peers =
            [("default", "Ethernet64"), ("default", "Ethernet68"), ("Vrf_blue", "10.1.0.1")].map(peer).into();
        switch
    }

    fn routing(&mut self) -> &mut Routing {
        self.0.routing.as_mut().unwrap()
    }

    fn plan(&self, variables: &str) -> Result<Plan, String> {
        let planned = with_intent(variables, |intent| plan(intent, None, &self.0));
        planned.map_err(|problems| problems.iter().map(|problem| problem.message()).collect::<Vec<_>>().join("\n"))
    }

    #[track_caller]
    fn kinds(&self, variables: &str) -> Vec<&'static str> {
        self.plan(variables).unwrap().steps.iter().map(|step| step.action.kind()).collect()
    }

    /// Carries out the plan, checks each step on the way, and checks that nothing is left to do.
    #[track_caller]
    fn apply(&mut self, variables: &str) {
        for step in self.plan(variables).unwrap().steps {
            let before = self.0.db.clone();
            match step.action {
                Action::Breakout { rows, .. } => rows.into_iter().for_each(|row| match row.after {
                    Some(after) => *self.0.db.row_mut(&row.table, &row.key) = after,
                    None => self.0.db.remove(&row.table, &row.key),
                }),
                Action::Patch { operations, .. } => {
                    let mut json = json!(before);
                    json_patch::patch(
                        &mut json,
                        &serde_json::from_value::<json_patch::Patch>(operations.into()).unwrap(),
                    )
                    .unwrap();
                    assert!(json.as_object().unwrap().values().all(|table| *table != json!({})), "an empty table");
                    self.0.db = ConfigDb::parse(&json.to_string()).unwrap();
                    daemons_follow(&before, &self.0.db);
                }
                Action::WithdrawFrr(config)
                | Action::ReloadFrr(config)
                | Action::RestartFrr(config)
                | Action::WriteFrr(config) => {
                    self.routing().config = FrrConfig::parse(&config.to_text());
                    self.0.frr_file = Some(config.to_text());
                }
                Action::Acl(rules) => (self.0.acl_file, self.0.firewall) = (Some(rules.to_json()), Some(rules)),
                Action::Save => self.0.saved = Some(before),
                Action::RestartSnmp { .. } | Action::Restart(_) | Action::RestartManagement | Action::Note { .. } => {}
            }
            assert_eq!(self.0.db.dangling(), []);
        }
        assert_eq!(self.kinds(variables), [""; 0], "the second plan");
    }
}

/// What the daemons need of one patch, whichever way SONiC orders it.
fn daemons_follow(before: &ConfigDb, after: &ConfigDb) {
    let has_map =
        |db: &ConfigDb, vni: &str| db.table("VXLAN_TUNNEL_MAP").any(|(key, _)| key.contains(&format!("_{vni}_")));
    let changes = before.changes_to(after);
    for row in &changes {
        for (field, old, new) in row.fields() {
            let is_edit = row.before.is_some() && row.after.is_some();
            let is_fixed = ["vrf_name", "tagging_mode", "min_links", "fallback", "fast_rate"].contains(&field)
                || row.table.starts_with("VXLAN_")
                || (field == "vni" && old.is_some() && new.is_some());
            assert!(!(is_edit && (is_fixed || field == "lanes")), "{row:?}");
            for vni in old.into_iter().chain(new).filter(|_| row.table == "VRF") {
                assert!(has_map(before, &vni.to_string()) && has_map(after, &vni.to_string()), "{row:?} races its map");
            }
        }
    }
    let carries =
        |table: &str| table.starts_with("VXLAN_") || table.ends_with("_MEMBER") || INTERFACE_TABLES.contains(&table);
    let traffic: Vec<_> = changes.iter().filter(|row| carries(&row.table)).collect();
    assert!(
        traffic.iter().all(|row| row.before.is_some()) || traffic.iter().all(|row| row.after.is_some()),
        "{traffic:?}"
    );
}

#[test]
fn any_intent_is_reached_from_any_other_and_leaves_no_trace_of_it() {
    for seed in 0..120 {
        eprintln!("seed {seed}");
        let (rng, branch) = (&mut fastrand::Rng::with_seed(seed), ["ec202111", "ec202211"][usize::from(seed % 2 == 1)]);
        let (mut used, mut fresh, last) = (Switch::new(branch), Switch::new(branch), random::intent(rng).to_string());
        used.apply(&random::intent(rng).to_string());
        used.apply(&random::intent(rng).to_string());
        used.apply(&last);
        fresh.apply(&last);
        // A port stays up when its job has gone.
        assert_eq!(used.0.db.changes_to(&fresh.0.db).iter().find(|row| row.table != "PORT"), None);
        assert_eq!(used.routing().config.missing_from(&fresh.routing().config), [[""; 0]; 0]);
    }
}

#[test]
fn each_edit_states_its_steps_and_its_impact() {
    use Impact::{Disruptive, Live};
    let cases = [
        ("  - vid: 99\n", "  - vid: 99\n  - {vid: 7, members: [Ethernet7]}\n", Live, "patch save"),
        ("to the firewall", "to the wall", Live, "patch save"),
        ("mtu: 9000", "mtu: 9216", Live, "patch save"),
        ("mtu: 9000", "mtu: 1500", Disruptive, "patch save"),
        ("fec: rs", "fec: none", Disruptive, "patch save"),
        ("ports:\n", "ports:\n  - {name: Ethernet7, speed: 10G}\n", Live, "patch save"),
        ("ports:\n", "ports:\n  - {name: Ethernet0, admin_status: down}\n", Disruptive, "patch save"),
        ("ports:\n", "ports:\n  - {name: Ethernet52, breakout: 4x10G}\n", Live, "breakout save"),
        ("breakout: 4x25G", "breakout: 4x10G", Disruptive, "breakout patch save"),
        ("      - PortChannel01\n", "", Disruptive, "patch save"),
        ("mode: untagged", "mode: tagged", Disruptive, "patch patch save"),
        ("{vid: 10, vrf: Vrf_blue}", "{vid: 10}", Disruptive, "patch patch save"),
        ("{vid: 10, vni: 1010}", "{vid: 10, vni: 1011}", Disruptive, "patch patch save"),
        ("nvo: nvo", "nvo: other", Disruptive, "frr_withdraw patch patch patch patch frr_reload save"),
        ("Ethernet64, Ethernet68", "Ethernet64, Ethernet68, Ethernet72", Live, "patch frr_reload save"),
        ("Ethernet64, Ethernet68", "Ethernet64", Disruptive, "frr_withdraw patch frr_write save"),
        ("[l2vpn_evpn]", "[l2vpn_evpn, ipv6_unicast]", Disruptive, "frr_reload"),
        ("description: firewall", "description: wall", Live, "frr_reload"),
        ("peer-s3cret", "other-s3cret", Disruptive, "frr_reload"),
        ("asn: 65001", "asn: 65002", Disruptive, "patch frr_restart save"),
        ("static_routes:\n", "static_routes:\n  - {prefix: 10.0.0.0/8, blackhole: true}\n", Live, "frr_reload"),
        ("distance: 200", "distance: 100", Disruptive, "frr_reload"),
        ("cacl:", "frr_extra: [interface Ethernet0, ' shutdown']\ncacl:", Disruptive, "frr_reload"),
        ("cacl:", "frr_extra: [route-map UNUSED deny 10]\ncacl:", Live, "frr_reload"),
        (
            "cacl:",
            "frr_extra: [router bgp 65001, ' address-family l2vpn evpn', '  neighbor FABRIC route-map X in']\ncacl:",
            Disruptive,
            "frr_reload",
        ),
        ("cacl:", "config_db_extra: {ACL_TABLE: {T: {type: L3, ports: [Ethernet0]}}}\ncacl:", Disruptive, "patch save"),
        ("snmp-s3cret", "other-s3cret", Live, "patch snmp_restart save"),
        ("time.example", "clock.example", Live, "patch service_restart save"),
        (
            "static_routes:\n",
            "static_routes:\n  - {prefix: 198.51.100.2/32, blackhole: true}\n",
            Disruptive,
            "frr_reload",
        ),
        (
            "cacl:",
            "frr_extra: [router bgp 65001, ' neighbor FABRIC disable-connected-check']\ncacl:",
            Disruptive,
            "frr_reload",
        ),
        (
            "cacl:",
            "frr_extra: [router bgp 65001, ' neighbor 192.0.2.9 remote-as 1', ' neighbor 192.0.2.9 passive']\ncacl:",
            Live,
            "frr_reload",
        ),
        ("cacl:", "frr_extra: [router bgp 65001, ' bgp bestpath compare-routerid']\ncacl:", Disruptive, "frr_reload"),
        ("cacl:", "frr_extra: [no ip forwarding]\ncacl:", Disruptive, "frr_reload"),
        ("cacl:", "config_db_extra: {MIRROR_SESSION: {m: {type: SPAN}}}\ncacl:", Disruptive, "patch save"),
        ("cacl:", "config_db_extra: {VLAN_INTERFACE: {Vlan10: {proxy_arp: enabled}}}\ncacl:", Disruptive, "patch save"),
        ("cacl:", "config_db_extra: {DNS_NAMESERVER: {192.0.2.53: {}}}\ncacl:", Live, "patch save"),
        (
            "\ninterfaces:\n",
            "\ninterfaces:\n  - {name: Ethernet64, ipaddr_list: [10.7.0.0/31]}\n",
            Disruptive,
            "patch save",
        ),
        ("'2001:db8::1/128'", "'2001:db8::1/128', 198.51.100.2/32", Disruptive, "patch save"),
        ("'2001:db8::1/128'", "'2001:db8::1/128', 192.0.2.200/32", Disruptive, "patch save"),
        ("'2001:db8::1/128'", "'2001:db8::1/128', 198.51.100.3/32", Live, "patch save"),
        ("port: 9100, action", "port: 179, action", Disruptive, "cacl"),
        ("port: 9100, action", "port: 9200, action", Live, "cacl"),
        ("192.0.2.1/24", "192.0.2.9/24", Disruptive, "patch management_restart save"),
    ];
    let switch = Switch::in_service();
    for (old, new, impact, kinds) in cases {
        let variables = edited(&leaf(1), old, new);
        let plan = switch.plan(&variables).unwrap();
        assert_eq!((plan.impact(), switch.kinds(&variables).join(" ").as_str()), (Some(impact), kinds), "{new}");
        assert!(plan.changes().all(|change| !change.to_string().contains("s3cret")), "{new}");
        switch.clone().apply(&variables);
    }
}

#[test]
fn an_absent_section_is_not_managed_and_an_empty_one_is_emptied() {
    for branch in ["ec202111", "ec202211"] {
        let mut switch = Switch::new(branch);
        switch.apply(&leaf(1));
        let sections = [
            "hostname",
            "device",
            "ports",
            "portchannels",
            "vlans",
            "vlan_interfaces",
            "vrfs",
            "sag",
            "bgp",
            "snmp",
            "ntp",
            "syslog",
            "cacl",
        ];
        for section in sections {
            assert_eq!(switch.kinds(&without(&leaf(1), section)), [""; 0], "{branch} without {section}");
        }
        assert_eq!(switch.kinds("{}"), [""; 0]);
        assert!(
            switch
                .plan("vlans: []")
                .unwrap_err()
                .contains("VLAN|Vlan10 would be removed, but VLAN_INTERFACE|Vlan10 needs it")
        );
        switch.apply("{vlans: [], vlan_interfaces: [], vxlan: {}, sag: {}, vrfs: [{name: Vrf_blue}], bgp: {asn: 65001}, router_id: 198.51.100.1}");
        assert_eq!(switch.0.db.rows().find(|(table, ..)| table.starts_with("VLAN") || table.starts_with("SAG")), None);
        assert_eq!(
            switch.0.db.table("INTERFACE").map(|(key, _)| key).collect::<Vec<_>>(),
            ["Ethernet49", "Ethernet49|10.1.0.0/31"]
        );
    }
}

#[test]
fn sonics_own_lines_stay_and_any_other_goes() {
    let mut switch = Switch::in_service();
    let own = "frr defaults traditional\nagentx\nfpm address 127.0.0.1\nno fpm use-next-hop-groups\nip protocol bgp route-map RM_SET_SRC\n\
        route-map RM_SET_SRC permit 10\n set src 198.51.100.1\nip route 10.9.0.0/16 10.1.0.1 tag 1\n";
    switch.routing().config.merge(&FrrConfig::parse(&format!("{own}ip prefix-list STRAY seq 5 permit any\n")));
    switch.0.db.row_mut("STATIC_ROUTE", "default|10.9.0.0/16");
    let changes: Vec<_> = switch.plan(&leaf(1)).unwrap().changes().map(ToString::to_string).collect();
    assert_eq!(changes, ["- ip prefix-list STRAY seq 5 permit any"]);
    switch.apply(&leaf(1));
    assert_eq!(FrrConfig::parse(own).missing_from(&switch.routing().config), [[""; 0]; 0]);

    switch.apply(&leaf(1).replace("198.51.100.1", "198.51.100.9"));
    let text = switch.routing().config.to_text();
    assert!(text.contains("set src 198.51.100.9") && !text.contains("198.51.100.1"), "{text}");
}

#[test]
fn an_entry_in_a_policy_that_is_in_use_is_disruptive() {
    let mut switch = Switch::in_service();
    let policy = leaf(1)
        + "frr_extra: |\n  router bgp 65001\n   address-family ipv4 unicast\n    neighbor FABRIC prefix-list IN in\n";
    switch.apply(&policy);
    for (name, impact) in [("IN", Impact::Disruptive), ("OTHER", Impact::Live)] {
        let plan = switch.plan(&format!("{policy}  ip prefix-list {name} seq 1 deny any\n")).unwrap();
        assert_eq!(plan.impact(), Some(impact), "{name}");
    }
}

#[test]
fn what_a_restart_or_a_reboot_would_lose_is_drift() {
    type Drift = fn(&mut Observed);
    let cases: [(Drift, &str); 6] = [
        (|switch| switch.db.set("BGP_NEIGHBOR", "10.0.0.1", "asn", 65200), "patch save"),
        (|switch| switch.frr_file = None, "frr_write"),
        (|switch| switch.saved.as_mut().unwrap().remove("VLAN", "Vlan99"), "save"),
        (
            |switch| switch.db.set("DEVICE_METADATA", "localhost", "docker_routing_config_mode", "unified"),
            "patch frr_restart save",
        ),
        (|switch| switch.firewall.as_mut().unwrap().ipv6.clear(), "cacl"),
        (|switch| switch.db.set("BUFFER_PG", "Ethernet0|3-4", "profile", "new"), ""),
    ];
    for (drift, kinds) in cases {
        let mut switch = Switch::in_service();
        drift(&mut switch.0);
        assert_eq!(switch.kinds(&leaf(1)).join(" "), kinds);
    }
}

#[test]
fn what_the_switch_cannot_do_is_refused() {
    let routed = "router_id: 198.51.100.1\nbgp: {asn: 1}";
    let cases = [
        ("202111", routed, "a routing mode that discards frr.conf"),
        ("202405", "cacl: [{protocol: udp, port: 1}]", "a `202405` image cannot filter udp port 1"),
        (
            "master",
            &format!("{routed}\nfrr_extra: [router bgp 1, ' neighbor 192.0.2.9 bfd']"),
            "needs bfdd, which does not run",
        ),
        ("202405", "sag: {gwmac: '02:00:00:00:00:01'}", "has no static anycast gateway"),
        (
            "202405",
            "router_id: 198.51.100.1\nbgp: {asn: 1, fabric_bfd: true}\ncacl: [{protocol: tcp, port: 22}]",
            "drops all that none accepts, and so BFD",
        ),
        ("HEAD", "{}", "not one that Glebe knows"),
        ("master", "device: {hwsku: Accton-AS7726-32X}", "the switch is a `Accton-AS7326-56X`"),
        ("master", "vlans: [{vid: 2, members: [Ethernet49]}]", "no port Ethernet49"),
        ("master", "ports: [{name: Ethernet0, breakout: 4x25G}]", "no breakout mode"),
        ("master", "vlan_interfaces: [{vid: 2}]", "needs VLAN|Vlan2, which is neither on the switch nor declared"),
        ("master", "config_db_extra: {PORT: {Ethernet99: {mtu: 1500}}}", "no port Ethernet99"),
        (
            "master",
            &format!(
                "{routed}\nconfig_db_extra: {{DEVICE_METADATA: {{localhost: {{docker_routing_config_mode: split}}}}}}"
            ),
            "discards frr.conf",
        ),
    ];
    for (branch, variables, message) in cases {
        let refusal = Switch::new(branch).plan(variables).unwrap_err();
        assert!(refusal.contains(message), "{variables}: {refusal}");
    }
    let mut switch = Switch::in_service();
    assert!(switch.plan("interfaces: [{name: Ethernet0}]").unwrap_err().contains("in both VLAN_MEMBER and INTERFACE"));
    assert!(switch.plan("ports: [{name: Ethernet64, breakout: 4x25G}]").unwrap_err().contains("has a BGP peer"));
    let mut starting = switch.clone();
    starting.routing().config = FrrConfig::default();
    assert!(starting.plan("static_routes: []").unwrap_err().contains("does not run the BGP of its frr.conf"));
    switch.0.db.remove("PORT", "Ethernet51");
    switch.clone().apply(&leaf(1));
    switch.0.db.set("PORT", "Ethernet50", "lanes", "78,79");
    assert!(switch.plan(&leaf(1)).unwrap_err().contains("fit none of its breakout modes"));
}

#[test]
fn an_acl_that_shuts_us_out_is_refused() {
    let table = |service: &str, rules: &[(&str, &str, &str)]| {
        let rule = |(priority, source, action): &(&str, &str, &str)| {
            let field = if source.contains(':') { "SRC_IPV6" } else { "SRC_IP" };
            (format!("T|R{priority}"), json!({"PRIORITY": priority, field: source, "PACKET_ACTION": action}))
        };
        let rules: Value = rules.iter().map(rule).collect();
        json!({"config_db_extra": {"ACL_TABLE": {"T": {"type": "CTRLPLANE", "services": [service]}}, "ACL_RULE": rules}})
    };
    let ssh =
        |source: &str, action: &str| json!({"protocol": "tcp", "port": "20-23", "source": source, "action": action});
    let mut reopened = table("SNMP", &[("1", "10.0.0.0/8", "ACCEPT")]);
    reopened["cacl"] = json!([ssh("192.0.2.0/24", "accept")]);
    let cases = [
        ("others are dropped", json!({"cacl": [ssh("192.0.2.200", "accept"), ssh("0.0.0.0/0", "drop")]}), true),
        ("the drop comes first", json!({"cacl": [ssh("0.0.0.0/0", "drop"), ssh("192.0.2.200", "accept")]}), false),
        ("another family", json!({"cacl": [ssh("::/0", "drop")]}), true),
        ("listed", table("SSH", &[("1", "192.0.2.0/24", "ACCEPT")]), true),
        ("not listed", table("SSH", &[("1", "10.0.0.0/8", "ACCEPT")]), false),
        ("only SNMP is listed", table("SNMP", &[("1", "192.0.2.0/24", "ACCEPT")]), false),
        ("only IPv6 is listed", table("SSH", &[("1", "::/0", "ACCEPT")]), false),
        ("99 outranks 100", table("ANY", &[("100", "192.0.2.0/24", "ACCEPT"), ("99", "0.0.0.0/0", "DROP")]), false),
        ("let in by Extended CACL", reopened, true),
    ];
    for (case, variables, is_safe) in cases {
        let planned = Switch::new("ec202111").plan(&variables.to_string());
        assert_eq!(
            planned.map(|_| ()).map_err(|it| it.contains("shut out SSH from 192.0.2.200")),
            if is_safe { Ok(()) } else { Err(true) },
            "{case}"
        );
    }
}

#[test]
#[ignore = "needs the Python tools"]
fn text_from_a_vault_is_masked_wherever_a_template_puts_it() {
    let venv = crate::support::path_from("GLEBE_TEST_VENV");
    let extra = "frr_extra: |\n  router bgp 65001\n   neighbor FABRIC description to {{ hidden }} only\n";
    let files = Files::of(&[&(edited(&leaf(1), "to the firewall", "'port of {{ hidden | upper }}'") + extra)]);
    files.write("password", "example");
    let mut vault = std::process::Command::new(venv.join("bin/ansible-vault"));
    vault
        .current_dir(files.path(""))
        .args("encrypt_string --vault-password-file password -n hidden vault-text".split(' '));
    files.write("group_vars/all.yml", crate::support::Output::of(&mut vault).succeeds().stdout);

    let options = Options { vault_password_files: vec![files.path("password")], ..Options::default() };
    let inventory = Inventory::load(&files.path("hosts.yml"), &options).unwrap();
    let fabric = Fabric::read(&inventory, None, Equipment::Asked).unwrap();
    let plan = plan(&fabric.switches[0].intent, None, &Switch::in_service().0).unwrap();
    let expected = [
        "~ PORT|Ethernet49  description: to the firewall -> ********",
        "+ router bgp 65001 > neighbor FABRIC description to ******** only",
        "~ /etc/sonic/config_db.json",
    ];
    assert_eq!(plan.changes().map(ToString::to_string).collect::<Vec<_>>(), expected);
}
