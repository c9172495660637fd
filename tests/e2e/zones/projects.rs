//! What one project does is neither seen by another, nor in its way.

use serde_json::{Value, json};

use super::{Estate, claim, new_vm, on_both_stores, with};
use crate::support::{Api, GIB, Kvm, Lab, TEMPLATE, Zone};

fn member(zone: &Zone, project: &str) -> Api {
    zone.with_token(&zone.new_token(project, "operator", Some(project)))
}

/// The reply, or for a job its end.
fn answer(api: &Api, request: &str, body: &Value) -> Value {
    match api.call(request, body) {
        (202, job) if job["vm"] != "" => api.ended(&job),
        (_, reply) => reply,
    }
}

#[test]
fn a_stranger_learns_no_name_of_another_project_on_any_route() {
    let estate = Estate::start();
    let (owner, stranger) = (member(&estate.root, "secretproject"), member(&estate.root, "default"));
    let nic = |more: Value| json!([with(with(more, "name", json!("nic1")), "profile", json!({ "name": "sdn1" }))]);
    let fixed = json!({ "port": { "address": { "ip": "192.168.0.77" } } });
    let spec = json!({
        "tags": ["secrettag"], "nics": nic(fixed.clone()), "placement": { "anti_affinity": "secretgroup" },
        "disks": [{ "key": { "create": "secretdisk" }, "size": GIB }],
    });
    let theirs = owner.work("PUT /vms/theirs", new_vm("secretvm", spec))["outcome"]["vm"].take();
    owner.work("POST /vms/theirs/snapshots", json!({ "order": { "take": { "description": "secretsnapshot" } } }));
    owner.expect(201, "PUT /claims/secretclaim", claim(1, 1));
    estate.root.expect(200, "PUT /quotas/secretproject", json!({ "vms": 5 }));
    let mine = stranger.work("PUT /vms/mine", new_vm("mine", json!({})))["outcome"]["vm"].take();
    let (mac, port, disk) =
        (&theirs["nics"][0]["mac"], &theirs["nics"][0]["port"]["id"], &theirs["disks"][0]["disk"]["id"]);

    let mut calls = Vec::new();
    let document: Value = serde_json::from_str(include_str!("../../../docs/zone-api.json")).unwrap();
    for (path, item) in document["paths"].as_object().unwrap() {
        let path = path
            .trim_start_matches("/v1")
            .replace("{action}", "stop")
            .replace("{id}", "theirs")
            .replace(['{', '}'], "");
        for method in item.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            calls.extend(["", "?zone=eu", "?zone="].map(|query| (format!("{method} {path}{query}"), json!({}))));
        }
    }
    let in_eu = |spec: Value| with(spec, "placement", json!({ "requires": ["region=eu"] }));
    let wishes = [
        json!({ "nics": nic(fixed) }),
        json!({ "nics": nic(json!({ "mac": mac })) }),
        json!({ "disks": [{ "key": { "id": disk } }] }),
    ];
    for (index, wish) in wishes.into_iter().enumerate() {
        let new = new_vm(&format!("new{index}"), in_eu(wish.clone()));
        calls.push(("POST /zones/select".into(), json!({ "vm": new["spec"] })));
        calls.push((format!("PUT /vms/new{index}"), new));
        calls.extend(["POST /vms/mine/plan", "PUT /vms/mine"].map(|request| (request.into(), json!({ "spec": wish }))));
    }
    let forged = with(mine, "disks", theirs["disks"].clone());
    calls.push(("POST /vms/mine/plan-deletion".into(), json!({ "vm": forged })));
    calls.push((format!("GET /disks?zone=eu&id={}", disk.as_str().unwrap()), Value::Null));
    calls.extend(
        ["GET /vms?tag=secrettag", "GET /vms?name=secretvm", "GET /vms?after=~"].map(|it| (it.into(), Value::Null)),
    );

    let engine_id = json!(estate.engines[0].id("vms", "secretvm.secretproject"));
    for (request, body) in calls {
        let (reply, said) = (answer(&stranger, &request, &body).to_string(), format!("{request} {body}"));
        for secret in [&json!("secret"), mac, port, disk, &engine_id].map(|it| it.as_str().unwrap()) {
            assert!(!reply.contains(secret) || said.contains(secret), "{said} gives away {secret}: {reply}");
        }
    }
    assert_eq!(owner.get("/vms/theirs")["vm"]["status"], "running");
}

#[test]
fn no_name_is_blocked_or_can_be_probed_across_projects() {
    let lab = Lab::with_vms(1);
    let (root, leaf) = (Zone::start("root", ""), Zone::on(&lab, "eu", ""));
    root.adopt(&leaf, json!({}));
    let [default, a, ab, b] = ["default", "a", "a.b", "b"].map(|project| member(&root, project));
    let stopped = |name| new_vm(name, json!({ "power": "stopped" }));
    let wishes = [(&default, "db.a"), (&a, "db"), (&ab, "x"), (&b, "x.a"), (&a, "payroll"), (&default, "vm0001")];
    for (index, (api, name)) in wishes.into_iter().enumerate() {
        assert_eq!(api.work(&format!("PUT /vms/v{index}"), stopped(name))["outcome"]["vm"]["name"], name);
        assert_eq!(api.column(&format!("/vms?name={name}"), "name"), [name]);
        let plan = api.expect(200, &format!("POST /vms/v{index}/plan"), json!({ "spec": { "name": name } }));
        assert_eq!(plan["steps"], json!([]), "{name}");
    }
    let sentence = |name: &str| {
        let plan = default.expect(200, "POST /vms/v5/plan", json!({ "spec": { "name": name } }));
        plan["steps"][0]["changes"][0]["sentence"].as_str().unwrap().replace(name, "NAME")
    };
    assert_eq!(sentence("payroll.a"), sentence("nothing.a"));
    assert_eq!(
        default.work("PUT /vms/v5", json!({ "spec": { "name": "payroll.a" } }))["outcome"]["vm"]["name"],
        "payroll.a"
    );
    assert_eq!(
        (default.column("/vms", "name"), lab.vm_names().len()),
        (vec!["db.a".to_owned(), "payroll.a".to_owned()], 7)
    );
}

#[test]
fn groups_and_tags_are_a_projects_own() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "");
    let [a, ab] = ["a", "a.b"].map(|project| member(&zone, project));
    let spec = |group: &str| json!({ "tags": ["prod"], "cluster": { "name": "Default" }, "placement": { "anti_affinity": group } });
    for index in 0..3 {
        a.work(&format!("PUT /vms/a{index}"), new_vm(&format!("web{index}"), spec("b.web")));
        ab.work(&format!("PUT /vms/b{index}"), new_vm(&format!("web{index}"), spec("web")));
    }
    let groups =
        lab.get(&format!("/clusters/{}/affinitygroups", lab.id("clusters", "Default")))["affinity_group"].take();
    assert_eq!(
        groups.as_array().unwrap().iter().map(|it| it["vms"]["vm"].as_array().unwrap().len()).collect::<Vec<_>>(),
        [3, 3]
    );

    lab.glebe("vm list --tag prod").succeeds().omits("web0");
    assert_eq!((a.column("/vms?tag=prod", "id").len(), a.get("/vms/a0")["vm"]["tags"].take()), (3, json!(["prod"])));
    let plan =
        a.expect(200, "POST /vms/a0/plan", json!({ "spec": { "tags": ["test"] }, "vm": a.get("/vms/a0")["vm"] }));
    assert_eq!(plan["steps"][0]["changes"][0]["sentence"], "tags: add `test`; remove `prod`");

    // A tag without the project's name, as an earlier release gave it, counts and stays.
    lab.act("POST", "/tags", json!({ "name": "old" }));
    lab.act("POST", &format!("{}/tags", lab.path("web0.a")), json!({ "name": "old" }));
    lab.journal().clear();
    a.work("PUT /vms/a0", json!({ "spec": { "tags": ["old", "prod"] } }));
    assert_eq!((a.column("/vms?tag=old", "id"), lab.writes()), (vec!["a0".to_owned()], Vec::new()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_quota_holds_over_the_whole_tree_and_against_a_crowd() {
    on_both_stores(|store| {
        let (user, labs) = (Lab::with_vms(0), [Lab::with_vms(0), Lab::with_vms(0)]);
        let (root, eu, us) = (Zone::start("root", store), Zone::on(&labs[0], "eu", ""), Zone::on(&labs[1], "us", ""));
        [&eu, &us].into_iter().for_each(|leaf| root.adopt(leaf, json!({})));
        root.serve_users_of(&user, &root.token);
        let shop = member(&root, "shop");
        let sized = |gib: u64| json!({ "hardware": { "memory": gib * GIB, "maximum_memory": 64 * GIB } });
        shop.work("PUT /vms/early", new_vm("early", sized(4)));
        user.glebe("zone quota set shop --vms 3 --memory 16GiB").succeeds().says("shop 1 of 3 1 4GiB of 16GiB");

        let replies: Vec<_> = std::thread::scope(|scope| {
            let put = |n| {
                scope.spawn({
                    let shop = &shop;
                    move || answer(shop, &format!("PUT /vms/v{n}"), &new_vm(&format!("v{n}"), sized(4)))
                })
            };
            (0..6).map(put).collect::<Vec<_>>().into_iter().map(|it| it.join().unwrap()).collect()
        });
        let (made, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|it| it["state"] == "succeeded");
        assert_eq!(
            (made.len(), &refused[0]["message"]),
            (2, &json!("its project's quota of VMs is 3, and this would make 4"))
        );
        shop.expect(409, "PUT /claims/c", claim(1, 1));
        assert_eq!(shop.expect(200, "POST /zones/select", claim(1, 1))["verdicts"][0]["standing"], "full");
        member(&root, "other").work("PUT /vms/other", new_vm("other", sized(32)));

        assert!(
            shop.expect(409, "PUT /vms/early", json!({ "spec": sized(9) }))["message"]
                .as_str()
                .unwrap()
                .contains("17GiB")
        );
        shop.work(&format!("DELETE /vms/{}", made[0]["vm"].as_str().unwrap()), Value::Null);
        shop.work("PUT /vms/early", json!({ "spec": sized(9) }));
        shop.expect(409, "PUT /vms/late", new_vm("late", sized(4)));
        shop.expect(201, "PUT /claims/late", claim(1, 3));
        shop.work("PUT /vms/late", new_vm("late", sized(3)));
        assert_eq!(shop.get("/quotas")["items"][0]["used"], json!({ "vms": 3, "cpus": 3, "memory": 16 * GIB }));
        user.glebe("zone quota delete shop").succeeds();
        shop.work("PUT /vms/free", new_vm("free", sized(4)));
    });
}

#[test]
fn neither_a_snapshot_nor_a_refused_request_gets_round_a_quota() {
    let lab = Lab::with_vms(0);
    let zone = Zone::on(&lab, "eu", "");
    let shop = member(&zone, "shop");
    let sized = |gib: u64| json!({ "power": "stopped", "hardware": { "memory": gib * GIB, "guaranteed_memory": GIB } });
    zone.expect(200, "PUT /quotas/shop", json!({ "memory": 6 * GIB }));
    shop.work("PUT /vms/a", new_vm("a", sized(4)));
    let snapshot = shop.work("POST /vms/a/snapshots", json!({ "order": { "take": { "description": "large" } } }));
    shop.work("PUT /vms/a", json!({ "spec": sized(1) }));
    shop.expect(409, "PUT /vms/b", new_vm("b", sized(3)));
    shop.work("POST /vms/a/snapshots", json!({ "order": { "delete": snapshot["outcome"]["result"] } }));
    shop.work("PUT /vms/b", new_vm("b", sized(3)));

    shop.expect(201, "PUT /claims/c", claim(1, 2));
    shop.expect(409, "PUT /claims/c", with(claim(1, 1), "anti_affinity", json!("other")));
    shop.expect(409, "PUT /claims/d", claim(1, 1));
}

#[test]
#[ignore = "needs libvirt"]
fn a_kept_volume_is_no_template_and_only_its_project_gets_it_back() {
    let (kvm, lab) = (Kvm::start(), Lab::with_vms(0));
    lab.write("config.toml", &format!("[profiles.kvm]\nurl = {:?}\naccelerator = 'tcg'\n", kvm.url));
    let by_hand = kvm.path("by-hand.qcow2");
    kvm.virsh("vol-create-as default by-hand.qcow2 8M --format qcow2");
    let disk = format!("<disk type='file'><driver type='qcow2'/><source file='{by_hand}'/><target dev='vda'/></disk>");
    kvm.virsh_with("define", &format!("<domain type='qemu'><name>old</name><memory>65536</memory><os><type>hvm</type></os><devices>{disk}</devices></domain>"));
    let zone = Zone::on(&lab, "eu", &format!("--site kvm --report-interval 200ms --map template:debian12={TEMPLATE}"));
    kvm.virsh("undefine old");
    let [a, b] = ["a", "b"].map(|project| member(&zone, project));
    let small = |more: Value| with(with(more, "power", json!("stopped")), "hardware", json!({ "memory": GIB / 8 }));
    let payroll =
        json!({ "disks": [{ "key": { "create": "payroll" }, "size": GIB }], "cloud_init": { "hostname": "db" } });
    let disks = a.work("PUT /vms/a", new_vm("db", small(payroll)))["outcome"]["vm"]["disks"].take();
    let kept = &disks.as_array().unwrap().iter().find(|it| it["disk"]["alias"] == "payroll").unwrap()["disk"]["id"];
    let removal = json!({ "removed_disks": [{ "id": kept, "delete": false }] });
    let plan = a.expect(200, "POST /vms/a/plan", json!({ "spec": removal }));
    a.work(
        "PUT /vms/a",
        json!({ "spec": removal, "announced": plan["steps"].as_array().unwrap().last().unwrap()["changes"] }),
    );

    let refusal = |id: &Value| {
        let fault = b.expect(422, "PUT /vms/copy", json!({ "spec": { "name": "copy", "template": { "id": id } } }));
        fault.to_string().replace(id.as_str().unwrap(), "ID")
    };
    assert_eq!([kept, &json!(by_hand)].map(refusal), [(); 2].map(|()| refusal(&json!(kvm.path("nothing")))));
    let info = b.get("/zones/info").to_string();
    assert!(!info.contains("payroll") && !info.contains("by-hand"), "{info}");
    let seed = kvm.volumes().into_iter().find(|name| name.contains("seed")).unwrap();
    b.expect(422, "PUT /vms/peek", new_vm("peek", small(json!({ "cdrom": seed }))));
    let attachment = json!({ "disks": [{ "key": { "id": kept } }] });
    b.expect(422, "PUT /vms/thief", new_vm("thief", small(attachment.clone())));
    let again = a.work("PUT /vms/next", new_vm("next", small(attachment)));
    assert!(again["outcome"]["vm"]["disks"].to_string().contains(kept.as_str().unwrap()));
}
