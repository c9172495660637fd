//! UCloud's own variables and profile files, for the provider and the command line alike.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use glebe_lab::ovirt::HarmKind;
use serde_json::json;

use super::db;
use crate::support::{Account, Client, Lab, Output, Project};

/// Leaves only the files of UCloud's CLI, with the profiles `work`, which is active, and `far`.
fn use_cli_files(lab: &Lab, account: &Account) {
    let access = account.access();
    let place = |name, zone: &str, active| json!({ "profile": name, "active": active, "region": &zone[..6], "zone": zone, "base_url": access.url, "timeout_sec": 15 });
    let keys = |name| json!({ "profile": name, "public_key": access.public_key, "private_key": access.private_key, "cookie": "" });
    std::fs::create_dir(lab.home().join(".ucloud")).unwrap();
    lab.write(
        ".ucloud/config.json",
        &format!("\u{feff}{}\r\n", json!([place("work", "cn-bj2-02", true), place("far", "cn-sh2-01", false)])),
    );
    lab.write(".ucloud/credential.json", &json!([keys("far"), keys("work")]).to_string());
    lab.write("config.toml", "");
}

#[test]
#[ignore = "needs Terraform"]
fn the_command_line_restarts_what_terraform_made_with_the_same_files() {
    let project = Project::new(Client::Terraform);
    let (lab, account) = (&project.lab, Account::with_vms(&project.lab, 1));
    use_cli_files(lab, &account);
    project.apply(&db(""));
    lab.glebe("vm reboot --state terraform.tfstate --yes").succeeds();
    assert_eq!(
        (account.take_harm(), account.boots("db").len(), account.boots("vm0001").len()),
        (vec![HarmKind::Shutdown], 2, 0)
    );
    project.assert_settled();

    let elsewhere = |name| {
        project.configure(&format!("provider \"glebe\" {{; profile = \"{name}\"; }}; {}", db(""))).run("plan").fails()
    };
    elsewhere("far").says("is on another site");
    elsewhere("wrok").says("There is no profile `wrok`").says("Did you mean `work`?");
}

#[test]
fn the_sources_have_their_order_and_an_unknown_profile_is_an_error() {
    let lab = Lab::with_vms(0);
    let account = Account::of(&lab);
    let access = account.access();
    let check = |arguments: &str, variables: &[(&str, &str)]| {
        Output::of(lab.glebe_command(&format!("profile check {arguments}")).envs(variables.iter().copied()))
    };
    let keys = [
        ("UCLOUD_PUBLIC_KEY", &*access.public_key),
        ("UCLOUD_PRIVATE_KEY", &access.private_key),
        ("UCLOUD_API_BASE_URL", &access.url),
    ];
    let in_hk = [&keys[..], &[("UCLOUD_REGION", "hk")]].concat();
    check("", &in_hk).succeeds().says("/org-lab/hk, with the clusters `hk-02`");
    check("", &keys[..1]).succeeds().says("/cn-bj2,");
    check("", &[&keys[..], &[("UCLOUD_PUBLIC_KEY", "another")]].concat())
        .fails()
        .says("no `region` is given")
        .says("UCLOUD_REGION");
    check("", &[&in_hk[..], &[("UCLOUD_PROJECT_ID", "org-x")]].concat()).fails().says("no project `org-x`");
    check("cloud", &in_hk).succeeds().says("/cn-bj2,");
    check("lab", &in_hk).succeeds().says("ok: ovirt");
    check("", &[&keys[..], &[("UCLOUD_REGION", "cn-bj3")]].concat())
        .fails()
        .says("no region `cn-bj3`")
        .says("`cn-bj2`");

    use_cli_files(&lab, &account);
    check("", &[]).succeeds().says("/cn-bj2,");
    check("", &[("UCLOUD_PROFILE", "far")]).succeeds().says("/cn-sh2,");
    check("", &[("UCLOUD_PROFILE", "none")]).fails().says("UCloud's CLI has no profile `none`");
    lab.write(".ucloud/credential.json", "[\n\"s3cret-key\"]");
    check("far", &[]).fails().says("credential.json:2: it must be a JSON array").omits("s3cret-key");
}

#[test]
fn a_profile_is_added_from_the_command_line() {
    let lab = Lab::with_vms(0);
    let account = Account::of(&lab);
    let access = account.access();
    lab.write("key", &access.private_key);
    let mut add = lab.glebe_command(&format!(
        "profile add mine --url {} --region hk --public-key {}",
        access.url, access.public_key
    ));
    Output::of(add.args(["--private-key-command", "cat key"])).succeeds();
    lab.glebe("profile check mine").succeeds().says("ok: ucloud at").says("`hk-02`");
}

/// Every command of the tests has a proxy on loopback. This one listens, and passes nothing on.
#[test]
fn a_profile_without_an_address_gets_no_further_than_the_proxy() {
    let (lab, proxy) = (Lab::with_vms(0), TcpListener::bind("127.0.0.1:0").unwrap());
    lab.write("config.toml", "[profiles.bare]\nregion = 'hk'\npublic_key = 'a'\nprivate_key = 'b'\n");
    let mut command = lab.glebe_command("profile check bare");
    assert!(command.get_envs().any(|(name, value)| name == "HTTPS_PROXY" && value.unwrap() == "http://127.0.0.1:1"));
    command.env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    let asked = std::thread::spawn(move || BufReader::new(proxy.accept().unwrap().0).lines().next().unwrap().unwrap());
    Output::of(&mut command).fails().says("cannot reach UCloud at api.ucloud.cn");
    assert_eq!(asked.join().unwrap(), "CONNECT api.ucloud.cn:443 HTTP/1.1");
}
