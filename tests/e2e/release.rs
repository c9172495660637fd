//! The files of a release, used as someone would who has only them.

use std::fs;
use std::process::Command;

use crate::support::{Client, Output, Project, vm};

#[test]
#[ignore = "needs Terraform"]
fn the_archive_runs_from_an_empty_folder_and_both_clients_install_the_zip_from_a_mirror() {
    let (tofu, terraform) = (Project::new(Client::Tofu), Project::new(Client::Terraform));
    let scratch = tempfile::tempdir().unwrap();
    let (binary, mirror) = (scratch.path().join("glebe"), scratch.path().join("mirror"));
    let folder = mirror.join(glebe_provider::SOURCE);
    // Their symbols would double the time to pack them.
    Output::of(Command::new("strip").arg("-o").arg(&binary).arg(env!("CARGO_BIN_EXE_glebe"))).succeeds();
    let lab = binary.with_file_name("glebe-lab");
    Output::of(Command::new("strip").arg("-o").arg(lab).arg(env!("CARGO_BIN_EXE_glebe-lab"))).succeeds();
    xtask::dist::pack(&binary, &folder).unwrap();
    let files = xtask::dist::seal(&folder).unwrap();
    fs::remove_file(binary).unwrap();
    assert_eq!((files.len(), fs::read_dir(&folder).unwrap().count()), (5, 5), "{files:?}");

    let check = |list: &str| {
        Output::of(Command::new("sh").current_dir(&folder).arg("-c").arg(format!("sha256sum -c {list}"))).succeeds()
    };
    check("terraform-provider-glebe_*_SHA256SUMS").says("_manifest.json: OK").says(".zip: OK").omits(".tar.gz");
    check("glebe_*_SHA256SUMS").says(".tar.gz: OK");

    for project in [&tofu, &terraform] {
        project
            .lab
            .write("client.rc", &format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n"));
        project.configure(&vm("")).run("init").succeeds().says("Installed terraform.local/glebe/glebe");
        Output::of(project.command("apply -auto-approve").env_remove("TF_DISABLE_PLUGIN_TLS"))
            .succeeds()
            .says("1 added");
    }

    let prefix = tofu.lab.home().join(".local");
    fs::create_dir(&prefix).unwrap();
    Output::of(Command::new("tar").arg("-xzf").arg(&files[0]).args(["--strip-components=1", "-C"]).arg(&prefix))
        .succeeds();
    Output::of(tofu.lab.command(prefix.join("bin/glebe")).args(["vm", "show", "db"])).succeeds().says("debian12");
    Output::of(tofu.lab.command(prefix.join("bin/glebe")).args(["lab", "down"])).succeeds().says("No lab was up");
    let read = |path: &str| fs::read_to_string(prefix.join(path)).unwrap();
    assert!(read("share/man/man1/glebe-fabric-apply.1").contains(r"\-\-allow\-disruptive"));
    assert!(read("share/zsh/site-functions/_glebe").starts_with("#compdef glebe"));
    assert!(read("lib/systemd/system/glebe-zone.service").contains("glebe zone serve"));
}

#[test]
#[ignore = "needs the Python tools"]
fn the_check_for_secrets_fails_on_a_private_key() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("key"), rcgen::KeyPair::generate().unwrap().serialize_pem()).unwrap();
    Output::of(Command::new(xtask::root().join("scripts/secrets.sh")).arg(folder.path())).fails().says("Private Key");
}
