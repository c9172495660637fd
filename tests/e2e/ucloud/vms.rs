//! What is particular to a `glebe_vm` on UCloud.

use std::process::Command;

use glebe_lab::ovirt::HarmKind;
use glebe_lab::{Effect, Fault};
use serde_json::json;

use super::{db, refuses, resource};
use crate::support::{Account, Client, Output, Project};

with_both_clients! {
    fn a_resize_takes_a_stop_and_the_plan_says_so(project) {
        let account = Account::of(&project.lab);
        project.apply(&db(r#"memory = "2GiB""#));
        refuses(project, &account, &db(r#"memory = "4GiB""#)).says("cannot be staged or done without stopping the VM").points_at("memory");
        refuses(project, &account, &db("reboot_protected = false; cpu_sockets = 3")).says("1 CPU or an even number").points_at("cpu_sockets");
        let sentences = ["disruptive: restart the VM once, gracefully", "disruptive: memory from 2GiB to 4GiB"];
        project.change(&db(r#"memory = "4GiB"; reboot_protected = false"#), &sentences);
        assert_eq!((account.take_harm(), account.boots("db")[1].memory), (vec![HarmKind::Shutdown], 4096));

        account.forbid_live_growth("db");
        let grown = db(r#"disk_attachment {; alias = "boot"; size = "30GiB"; }"#);
        project.configure(&grown).run("plan").fails().says("do not grow while it runs").points_at("size");
        assert_eq!(account.host("db")["DiskSet"][0]["Size"], 20);
    }

    fn the_ucloud_block_sets_terms_and_follows_the_firewall(project) {
        let account = Account::of(&project.lab);
        let firewall = resource("ucloud_firewall", "ssh", r#"name = "ssh"; rules {; port_range = "22"; }"#);
        let with = |block: &str| format!("{firewall}{}", db(&format!("ucloud {{; {block}; }}")));
        let terms = r#"machine_type = "o"; charge_type = "month"; key_pair_id = "uhostkp-1""#;
        project.apply(&with(terms));
        let host = account.host("db");
        assert_eq!(json!([host["MachineType"], host["ChargeType"], host["Tag"]]), json!(["O", "Month", "Default"]));
        refuses(project, &account, &with(r#"charge_type = "dynamic""#)).says("`charge_type` is fixed at creation").points_at("charge_type");

        let guarded = with(&format!("{terms}; firewall_id = glebe_ucloud_firewall.ssh.id"));
        let (stock, own) = (account.act("DescribeFirewall", "")["DataSet"][1]["FWId"].take(), project.stored("glebe_ucloud_firewall.ssh")["id"].take());
        let sentence = format!("disruptive: firewall from {} to {}", stock.as_str().unwrap(), own.as_str().unwrap());
        project.change(&guarded, &[&sentence]);
        account.act("GrantFirewall", &format!("FWId={}&ResourceType=uhost&ResourceId={}", stock.as_str().unwrap(), account.host_id("db")));
        project.change(&guarded, &[&sentence]);
    }

    fn what_ucloud_would_refuse_is_a_plan_error(project) {
        let account = Account::of(&project.lab);
        let cases = [
            ("cpu_sockets = 3", "no VM with 3 CPUs"),
            (r#"memory = "1536MiB""#, "multiple of 1GiB"),
            (r#"tags = ["a"]"#, "the platform `ucloud` has no `tags`"),
            (r#"nic {; name = "nic2"; }"#, "one NIC, which is called `nic1`"),
            (r#"disk_attachment {; alias = "boot"; size = "25GiB"; }"#, "no boot disk of 25GiB"),
            ("ucloud {; duration = 3; }", "this is paid by the hour"),
            (r#"ucloud {; firewall_id = "firewall-none"; }"#, "there is no firewall `firewall-none`"),
            (r#"cloud_init {; dns_servers = ["10.0.0.1"]; }"#, "DHCP sets the resolver"),
            (r#"nic {; name = "nic1"; vnic_profile = "DefaultNetwork"; }; cloud_init {; network {; name = "eth0"; address = "10.8.0.5/16"; }; }"#, "does not fit its subnet"),
        ];
        for (body, words) in cases {
            refuses(project, &account, &db(body)).says(words).has_one_error();
        }
        refuses(project, &account, &format!("provider \"glebe\" {{; profile = \"lab\"; }}; {}", crate::support::vm("ucloud {; }"))).says("`ovirt` has no `ucloud`");
    }

    fn a_wrong_key_a_full_quota_and_a_failed_install_are_each_one_error(project) {
        let account = Account::of(&project.lab);
        let wrong = format!("provider \"glebe\" {{; private_key = \"not-the-key\"; }}; {}", db(""));
        refuses(project, &account, &wrong).has_one_error().says("171").says("Check `public_key` and `private_key`");
        assert_eq!(account.actions(), ["GetRegion"]);

        account.limit_hosts(0);
        project.configure(&db("")).try_apply().fails().has_one_error().says("8095").says("quota is used up");
        assert_eq!(account.writes(), ["CreateUHostInstance"]);

        account.limit_hosts(1);
        account.journal().clear();
        project.configure(&db("").replace("debian12", "broken")).try_apply().fails().has_one_error().says("`Install Fail`");
        assert_eq!(account.writes(), ["CreateUHostInstance"]);
        // It never ran, so it is replaced although it is protected.
        project.apply(&db(""));
        assert_eq!(account.kinds_held(), "bsi uhost");
    }

    fn an_imported_host_plans_empty_and_takes_only_its_boot_disk_along(project) {
        let account = Account::with_vms(&project.lab, 1);
        account.attach_new_disk("vm0001", "theirs");
        std::fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
        project.lab.glebe("vm import --out main.tf").succeeds();
        account.journal().clear();
        project.try_apply().succeeds().says("1 imported, 0 added, 0 changed");
        assert_eq!(account.writes(), [""; 0]);
        let text = std::fs::read_to_string(project.lab.home().join("main.tf")).unwrap();
        project.apply(&text.replace("resource \"glebe_vm\" \"vm0001\" {", "resource \"glebe_vm\" \"vm0001\" {; delete_protected = false"));
        project.destroy().succeeds();
        assert_eq!((account.hosts().len(), account.kinds_held()), (0, "bsm".into()));
    }
}

#[test]
fn a_purchase_without_an_answer_is_never_sent_again() {
    let project = Project::new(Client::Tofu);
    let account = Account::of(&project.lab);
    account.faults().add(Fault::error(153, "too fast").path("CreateUHostInstance").times(2));
    account.faults().add(Fault::error(110, "timed out").path("CreateUHostInstance"));
    project.configure(&db("")).try_apply().fails().has_one_error().says("it was not sent again");
    assert_eq!(account.writes(), ["CreateUHostInstance"; 3], "only the throttled ones are repeated");
    project.apply(&db(""));
    assert_eq!(account.hosts_bought(), 1);
}

#[test]
fn a_reply_that_lacks_its_list_is_no_sign_that_a_host_is_gone() {
    let project = Project::new(Client::Tofu);
    let account = Account::of(&project.lab);
    project.apply(&db(""));
    for field in ["UHostSet", "UHostId", "DiskSet", "CPU"] {
        account.faults().add(Fault::strip(&[field]).path("DescribeUHostInstance"));
        project.run("plan").fails().says(&format!("lacks `{field}`"));
    }
    account.faults().add(Fault::new(Effect::ErrorPage(404)).path("DescribeUHostInstance"));
    project.run("plan").fails().says("HTTP 404");
}

#[test]
#[ignore = "needs Terraform"]
fn a_plan_of_500_hosts_costs_at_most_30_requests() {
    let project = Project::new(Client::Terraform);
    let account = Account::with_vms(&project.lab, 500);
    let ids = project.lab.glebe("vm list --json").succeeds().json();
    let ids: Vec<_> = ids.as_array().unwrap().iter().map(|vm| vm["id"].clone()).collect();
    let body = r#"count = 500; name = format("vm%04d", count.index + 1); memory = "1GiB"; nic {; name = "nic1"; vnic_profile = "DefaultNetwork"; }"#;
    let import = format!(
        "import {{; for_each = {}; to = glebe_vm.all[each.key]; id = \"${{each.value}}?nics=nic1\"; }}; ",
        json!(ids)
    );
    project
        .configure(&(resource("vm", "all", body) + &import))
        .try_apply()
        .succeeds()
        .says("500 imported, 0 added, 0 changed");
    account.journal().clear();
    project.configure(&resource("vm", "all", body)).assert_settled();
    assert!(account.actions().len() <= 30, "{:?}", account.actions());

    account.act("ModifyUHostInstanceName", &format!("UHostId={}&Name=renamed", ids[250].as_str().unwrap()));
    project.run("plan").succeeds().says("name from `renamed` to `vm0251`").says("1 to change");
}

/// Python's `email` is what cloud-init takes the document apart with.
#[test]
#[ignore = "needs Terraform"]
fn user_data_travels_beside_the_settings_and_no_secret_is_stored() {
    let project = Project::new(Client::Terraform);
    let account = Account::of(&project.lab);
    let told = r#"cloud_init {; hostname = "a\"b"; password_wo = "s3cret-word"; user_data_wo = "runcmd: [é]"; }"#;
    project.apply(&db(told)).omits("s3cret-word");
    assert!(
        !project.state_text().contains("s3cret-word") && !project.state_text().contains(&account.access().private_key)
    );
    let script = "import email, json, sys\nparts = email.message_from_string(sys.argv[1]).get_payload()\n\
                  print(json.dumps([part.get_payload(decode=True).decode() for part in parts]))";
    let parts =
        Output::of(Command::new("python3").args(["-c", script, &account.boots("db")[0].user_data])).succeeds().json();
    let ours: serde_json::Value =
        serde_json::from_str(parts[0].as_str().unwrap().strip_prefix("#cloud-config").unwrap()).unwrap();
    assert_eq!(
        json!([ours["hostname"], ours["password"], parts[1]]),
        json!(["a\"b", "s3cret-word", "#cloud-config\nruncmd: [é]"])
    );
}

#[test]
fn a_failure_right_after_the_purchase_keeps_the_host() {
    let project = Project::new(Client::Tofu);
    let account = Account::of(&project.lab);
    account.faults().add(Fault::error(8049, "no").path("DescribeFirewall"));
    project.configure(&db("delete_protected = false")).try_apply().fails().says("(uhost-");
    project.try_apply().succeeds().says("exists, and will be finished");
    assert_eq!((account.hosts_bought(), account.take_harm()), (1, vec![]));
}

#[test]
fn a_host_without_a_state_is_not_taken_for_running() {
    let project = Project::new(Client::Tofu);
    let account = Account::of(&project.lab);
    project.apply(&db(""));
    for position in (0..200).step_by(2) {
        account.faults().add(Fault::strip(&["State"]).path("DescribeUHostInstance").skip(position));
    }
    project.apply(&db("reboot_protected = false; cpu_sockets = 2"));
    account.faults().clear();
    assert_eq!((&account.host("db")["State"], account.boots("db").len()), (&json!("Running"), 2));
}

#[test]
#[ignore = "needs Terraform"]
fn growth_that_an_attached_disk_cannot_take_is_a_plan_error() {
    let project = Project::new(Client::Terraform);
    let account = Account::of(&project.lab);
    let sized = |gib: u32| {
        resource("disk", "it", &format!("alias = \"d\"; size = \"{gib}GiB\""))
            + &db("disk_attachment {; id = glebe_disk.it.id; }")
    };
    project.apply(&sized(10));
    refuses(&project, &account, &sized(15)).says("a multiple of 10GiB").points_at("size");
}
