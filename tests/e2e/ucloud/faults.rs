//! The fault matrix on UCloud. The next run must end with one of each thing, an empty plan, and one host ever bought.
//!
//! Every write fails in a run of its own, and so does a sample of the reads. Every request loses its reply, half of them
//! in each of two runs. The clients take turns.

use glebe_lab::ovirt::HarmKind;
use glebe_lab::{Effect, Fault};

use super::{db, resource};
use crate::support::{Account, Client, Output, Project, WRITES};

/// One in so many reads fails.
const READ_STRIDE: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    Create,
    Update,
    Destroy,
}

fn configuration(is_changed: bool) -> String {
    let (n, more) = if is_changed { (2, r#", "10.2.0.0/16""#) } else { (1, "") };
    let own_disk =
        format!(r#"disk_attachment {{; alias = "logs{n}"; size = "1GiB"; create = true; delete_on_remove = true; }}"#);
    let devices = r#"disk_attachment {; id = glebe_disk.it.id; }; nic {; name = "nic1"; vnic_profile_id = glebe_ucloud_subnet.it.id; }"#;
    let guards = "delete_protected = false; reboot_protected = false";
    [
        resource("ucloud_vpc", "it", &format!(r#"name = "v"; cidr_blocks = ["10.1.0.0/16"{more}]"#)),
        resource("ucloud_subnet", "it", r#"name = "s"; vpc_id = glebe_ucloud_vpc.it.id; cidr_block = "10.1.0.0/24""#),
        resource("ucloud_firewall", "it", &format!(r#"name = "f"; rules {{; port_range = "{n}"; }}"#)),
        resource("ucloud_eip", "it", &format!(r#"name = "e"; internet_type = "bgp"; bandwidth = {n}; resource_id = glebe_vm.db.id"#)),
        resource("ucloud_udpn", "it", &format!(r#"peer_region = "hk"; bandwidth = {n}0"#)),
        resource("disk", "it", &format!(r#"alias = "d"; size = "{n}0GiB"; delete_protected = false"#)),
        db(&format!("{guards}; cpu_sockets = {n}; {own_disk}; {devices}; ucloud {{; firewall_id = glebe_ucloud_firewall.it.id; }}")),
    ]
    .concat()
}

/// Runs again, importing whatever an error says to, until a run succeeds.
fn mend(project: &Project, arguments: &str, mut last: Output, case: &str) {
    for _ in 0..3 {
        if last.is_success() && !last.text().contains("Warning: Cannot") {
            return;
        }
        last = project.run(arguments).omits("bug in the provider");
        for id in last
            .text()
            .split("terraform import <resource address> ")
            .skip(1)
            .map(|rest| rest.split(' ').next().unwrap())
        {
            let kind = id.split('-').next().unwrap().replace("uvnet", "vpc");
            project.run(&format!("import glebe_ucloud_{kind}.it {id}")).succeeds();
        }
    }
    assert!(last.is_success(), "{case}: {last}");
}

/// Does the work under `faults`, and checks how it ends. Returns the actions of the disturbed run.
fn disturb(client: Client, work: Work, faults: Vec<Fault>) -> Vec<String> {
    let (project, case) = (Project::new(client), format!("{client:?} {work:?} {:?}", faults.first()));
    let (account, loses_replies) =
        (Account::of(&project.lab), faults.iter().all(|fault| fault.effect == Effect::DropReply));
    if work != Work::Create {
        project.configure(&configuration(false)).try_apply().succeeds();
    }
    if work == Work::Destroy {
        account.attach_new_disk("db", "foreign");
    }
    account.journal().clear();
    faults.into_iter().for_each(|fault| drop(account.faults().add(fault)));
    let arguments = if work == Work::Destroy { "destroy -auto-approve" } else { "apply -auto-approve" };
    let output = project.configure(&configuration(work == Work::Update)).run(arguments).omits("bug in the provider");
    account.faults().clear();
    let actions = account.actions();
    assert!(output.is_success() || !loses_replies, "{case}: {output}");
    mend(&project, arguments, output, &case);

    let expected = if work == Work::Destroy { "bsm" } else { "bsi bsm bsm eip firewall subnet udpn uhost uvnet" };
    assert_eq!((account.kinds_held().as_str(), account.hosts_bought()), (expected, 1), "{case}");
    assert!(!account.take_harm().contains(&HarmKind::PowerCut), "{case}");
    if work != Work::Destroy {
        let (plan, host) = (project.run("plan -detailed-exitcode"), account.host("db"));
        assert!(plan.is_success(), "{case}: {plan}");
        assert_eq!([&host["State"], &host["Tag"]], ["Running", "Default"], "{case}");
    }
    actions
}

/// A fault for each request of an undisturbed run, and whether that request is a write.
fn at_each_request(work: Work, effect: &Effect) -> Vec<(Fault, bool)> {
    let actions = disturb(Client::Tofu, work, Vec::new());
    let at = |(index, action): (usize, &String)| {
        let earlier = actions[..index].iter().filter(|other| other.starts_with(action)).count();
        (
            Fault::new(effect.clone()).path(&format!("Action={action}")).skip(earlier),
            WRITES.iter().any(|start| action.starts_with(start)),
        )
    };
    actions.iter().enumerate().map(at).collect()
}

fn sweep(work: Work) {
    let all = at_each_request(work, &Effect::Error { status: 8049, detail: "Contact support".into() });
    for parity in 0..2 {
        let half = all.iter().map(|(fault, _)| fault).filter(|fault| fault.skip % 2 == parity);
        let lost = half.map(|fault| Fault { effect: Effect::DropReply, ..fault.clone() });
        disturb(Client::in_turn(parity), work, lost.collect());
    }
    let (writes, reads): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, is_write)| *is_write);
    assert!(writes.len() >= 10 && reads.len() >= 40, "only {} writes and {} reads", writes.len(), reads.len());
    for (turn, (fault, _)) in writes.into_iter().chain(reads.into_iter().step_by(READ_STRIDE)).enumerate() {
        disturb(Client::in_turn(turn), work, vec![fault]);
    }
}

#[test]
#[ignore = "needs Terraform"]
fn create() {
    sweep(Work::Create);
}

#[test]
#[ignore = "needs Terraform"]
fn update() {
    sweep(Work::Update);
}

#[test]
#[ignore = "needs Terraform"]
fn destroy() {
    sweep(Work::Destroy);
}
