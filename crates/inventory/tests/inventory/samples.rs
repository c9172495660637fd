//! Inventories, patterns and templates with their results. Both Glebe and Ansible are held to them.

use crate::support::Files;

/// Each variable is named after the place that must win.
pub const PRECEDENCE: Files<'_> = &[
    (
        "hosts.yml",
        "
all:
  vars: {all_inline: won, child_inline: lost}
  hosts: {lone: }
  children:
    parent:
      vars: {child_inline: lost, ansible_group_priority: 99}
      children:
        child:
          vars: {child_inline: won, all_file: lost}
          hosts:
            h: {host_inline: won, host_file: lost}
    a: {hosts: {h: }, vars: {later_name: lost}}
    b: {hosts: {h: }, vars: {later_name: won, priority: lost}}
    _first: {hosts: {h: }, vars: {priority: won, ansible_group_priority: 2}}
",
    ),
    ("group_vars/all.yml", "all_file: won\nparent_file: lost\nmapping: {a: lost}"),
    ("group_vars/parent", "parent_file: won\nchild_file: lost"),
    ("group_vars/child/10.yml", "child_file: won\nlater_file: lost\nhost_inline: lost"),
    ("group_vars/child/20/deep.json", "{\"later_file\": \"won\"}"),
    ("group_vars/child/30.txt", "later_file: lost"),
    ("group_vars/child.yml", "child_file: lost"),
    ("group_vars/ungrouped.yaml", "alone: won"),
    ("host_vars/h.yml", "host_file: won\nmapping: {b: won}"),
    ("host_vars/h.yaml", "host_file: lost"),
];

pub const INI: Files<'_> = &[(
    "hosts",
    r#"
# A comment
; and another
lone ansible_host=192.0.2.9
Leaf01
[network:children]
leaf
spine # the upper tier
[leaf]  # the lower tier
Leaf[01:03] asn=65001 note="two words" vids="[100, 'x', None, True]" zero=010 # not=this
[spine]
Spine[a:b]:2222 map="{'k': (1, 2)}" quoted="'5'" empty= word=yes escaped=a\ b cut=a#b
p[1:5:2].example.com
[2001:db8::1]:830
2001:db8::2
[network:vars]
text = a b # c
number=5 # c
string="a b"
not_python=[a, b]
tuple=1, 2
mac=52:54:00:12:34:56
"#,
)];

pub const ANCHORS: Files<'_> = &[(
    "hosts.yaml",
    "
one:
  vars:
    base: &base {a: 1, b: 1}
    more: &more {b: 2, c: 2}
    merged: {a: 3, <<: [*base, *more]}
    repeated: 1
    repeated: 2
    folded: >
      two
      lines
    nothing: ~
    word: 'null'
  hosts: &hosts
    r[1:2]s[08:10]:
    db:2222: {<<: *more}
two:
  hosts: *hosts
  children: three
three:
  hosts: single
",
)];

pub const FOLDER: Files<'_> = &[
    ("site/1.yml", "leaf: {hosts: {a: {x: 1}}, vars: {y: 1}}"),
    ("site/2", "[leaf:vars]\ny=2\n[spine]\nb\na x=2"),
    ("site/3/more.json", "{\n\t\"edge\": {\n\t\t\"hosts\": {\"c\": null}\n\t}\n}"),
    ("site/README.md", "These are the switches."),
    ("site/.hidden", "d"),
    ("site/group_vars/edge.yml", "z: 3"),
];

/// A script that prints an inventory, as a plugin such as NetBox's would make it.
pub const SCRIPTED: &str = r#"{
  "_meta": {"hostvars": {"sw[1]:a": {"asn": 65001, "id": "{{ asn + 1 }}", "note": {"__ansible_unsafe": "{{ é }}"}}}},
  "network": {"children": ["leaf"], "vars": {"asn": 1, "mtu": 9000, "sign": "\u00e9\ud83d\ude00\/"}},
  "leaf": {"hosts": ["sw[1]:a", "h"], "vars": {"mtu": 9216}},
  "spine": ["s"]
}"#;

const MERGE: &str = "[defaults]\nhash_behaviour = merge\n";
const REPLACE: &str = "[defaults]\nhash_behaviour = replace\n";

pub const MERGED: Files<'_> = &[
    ("hosts.yml", "all: {vars: {ntp: {servers: [a], deep: {all: 1}}}}\nleaf: {hosts: {h: {ended: ~, ntp: {vrf: x}}}}"),
    ("ansible.cfg", MERGE),
    ("group_vars/all.yml", "ended: {all: 1}\nbridged: {all: 1}\nlisted: {all: 1}"),
    ("group_vars/leaf/1.yml", "ntp: {servers: [b], deep: {leaf: 1}}\nbridged: text"),
    ("group_vars/leaf/2.yml", "ntp: {deep: {leaf: 2}}\nbridged: {second: 1}"),
    ("host_vars/h.yml", "ntp: {vrf: mgmt, deep: {h: 3}}\nended: {h: 1}\nlisted: [1]"),
];

/// Two inventories, `a/hosts.yml` and `b`. Each variable is named after the place that must win.
pub const SEVERAL: Files<'_> = &[
    ("a/hosts.yml", "parent: {children: {child: {hosts: {h: {second_inline: lost}}}}}"),
    ("a/group_vars/child.yml", "second_parent: lost\nfirst_group: won\nmapping: {a: lost}"),
    ("a/host_vars/h.yml", "first_host: won"),
    ("b/hosts", "[other]\ng\nh second_inline=won"),
    ("b/group_vars/all.yml", "first_group: lost"),
    ("b/group_vars/parent.yml", "second_parent: won\nfirst_host: lost\nmapping: {b: won}"),
];

pub const TWO_MAPPINGS: Files<'_> = &[("hosts.yml", "all: {vars: {it: {group: 1}}, hosts: {h: {it: {host: 1}}}}")];

/// More files, the environment, and whether [`TWO_MAPPINGS`] then merge.
pub const SETTINGS: &[(&str, Files<'_>, Files<'_>, bool)] = &[
    ("home", &[("home/.ansible.cfg", MERGE)], &[("ANSIBLE_CONFIG", "missing.cfg")], true),
    ("only the first file", &[("ansible.cfg", "[defaults]"), ("home/.ansible.cfg", MERGE)], &[], false),
    ("named file", &[("ansible.cfg", REPLACE), ("home/my.cfg", MERGE)], &[("ANSIBLE_CONFIG", "~/my.cfg")], true),
    ("named folder", &[("ansible.cfg", REPLACE), ("etc/ansible.cfg", MERGE)], &[("ANSIBLE_CONFIG", "etc")], true),
    ("variable", &[("ansible.cfg", MERGE)], &[("ANSIBLE_HASH_BEHAVIOUR", "replace")], false),
    ("spelling", &[("ansible.cfg", "[defaults] ; ours\r\n  Hash_Behaviour: 'merge' ; why\r\n")], &[], true),
    ("inherited", &[("ansible.cfg", "[DEFAULT]\nhash_behaviour=merge\n[defaults]")], &[], true),
    (
        "no setting",
        &[("ansible.cfg", "[defaults]\n#hash_behaviour=merge\nx=a\n hash_behaviour=merge\n[y]\nhash_behaviour=merge")],
        &[],
        false,
    ),
];

pub const FLEET: Files<'_> = &[(
    "hosts.ini",
    "[leaf]\nl[1:4]\n[spine]\ns[1:2]\n[rack]\ns2\nl1\n[network:children]\nspine\nleaf\n[none]\n[v6]\n2001:db8::1",
)];

pub const PATTERNS: &[(&str, &str)] = &[
    ("all", "l1 l2 l3 l4 s1 s2 2001:db8::1"),
    ("*", "l1 l2 l3 l4 s1 s2 2001:db8::1"),
    ("s2:l1", "l1 s2"),
    ("spine, l3,", "l3 s1 s2"),
    ("l2 l3", "l2 l3"),
    ("leaf:&rack", "l1"),
    ("!rack:leaf", "l2 l3 l4"),
    ("!leaf,!v6", "s1 s2"),
    ("&rack", "l1 s2"),
    ("l?:!l[!12]", "l1 l2"),
    ("r*", "l1 s2"),
    ("~[ls][24]", "l2 l4 s2"),
    ("leaf[0:2]", "l1 l2 l3"),
    ("leaf[2:]", "l3 l4"),
    ("leaf[1:99]", "l2 l3 l4"),
    ("leaf[-1]:rack[0]", "l4 s2"),
    ("network[1:2]", "l1 s2"),
    ("2001:db8::1", "2001:db8::1"),
    ("none,l1", "l1"),
];

/// The hosts and variables among which [`templates`] are evaluated, for the host `h`.
pub const TEMPLATE_SETTING: Files<'_> = &[
    ("hosts.yml", "leaf: {hosts: {g: {n: 7}, h: }}\nnetwork: {children: {leaf: }}"),
    (
        "group_vars/all.yml",
        "
n: 5
flag: yes
name: Leaf07
list: [3, 1, '{{ n }}']
map: {a: 1, b: {c: [1]}, own: '{{ map.a }}'}
by_number: {100: red}
double: '{{ n * 2 }}'
broken: '{{ nowhere }}'
partly: {good: 1, bad: '{{ nowhere }}'}
braces: !unsafe '{{ n }}'
by_text: {'100': red}
optional: {kept: 1, gone: '{{ nowhere | default(omit) }}', all: [1, '{{ omit }}']}
tenants:
  - {name: red, vni: 20, vlans: [{id: 10}, {id: 11}], tags: [a, b]}
  - {name: blue, vni: 10, vlans: [{id: 20}], tags: []}
",
    ),
    ("files/key.txt", " key one \n"),
    ("data.yml", "vlans: [10, 20]\n"),
];

/// Each template with its result as JSON. In the file, that is on the next line.
pub fn templates() -> Vec<(&'static str, &'static str)> {
    let lines: Vec<_> = include_str!("templates.txt").lines().collect();
    lines.chunks(2).map(|pair| (pair[0], pair[1])).collect()
}

/// Turns numbers and booleans into their text, which is how Glebe keeps them.
pub fn as_text(json: &serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Bool, Number, Object};
    match json {
        Bool(_) | Number(_) => json.to_string().into(),
        Array(items) => items.iter().map(as_text).collect(),
        Object(entries) => entries.iter().map(|(key, value)| (key.clone(), as_text(value))).collect(),
        other => other.clone(),
    }
}

/// Variables `t0`, `t1` and so on, one for each of [`templates`].
pub fn template_variables() -> String {
    templates().iter().enumerate().map(|(index, (template, _))| format!("t{index}: |-\n  {template}\n")).collect()
}
