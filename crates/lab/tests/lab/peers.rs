//! Clients that others wrote for the real services take a VM through its life on the emulated ones.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use glebe_lab::ovirt::{Engine, HarmKind, Options};
use glebe_lab::ucloud::{self, Cloud};
use tokio::process::Command;

use crate::support::{GIB, outside_folder, sha256};

const DEADLINE: Duration = Duration::from_secs(300);

/// A command that runs `program` from the test virtualenv on a file in `tests/peers`.
fn peer(program: &str, file: &str, home: &Path) -> Command {
    let venv = outside_folder("GLEBE_TEST_VENV");
    let mut command = Command::new(venv.join("bin").join(program));
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers").join(file));
    // A clean environment has no proxy and no Ansible configuration.
    command.env_clear().envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C.UTF-8"), ("PYTHONDONTWRITEBYTECODE", "1")]);
    command.envs(["HOME", "TMPDIR", "ANSIBLE_HOME", "ANSIBLE_REMOTE_TMP"].map(|name| (name, home)));
    command.current_dir(home).stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Runs a peer, and returns the engine that it worked on.
async fn run(program: &str, file: &str) -> Engine {
    let home = tempfile::tempdir().unwrap();
    let mut command = peer(program, file, home.path());
    let engine = Engine::start(Options { step: Duration::from_millis(100), ..Options::default() }).await.unwrap();
    let (access, ca_file) = (engine.access(), home.path().join("ca.pem"));
    std::fs::write(&ca_file, &access.ca_pem).unwrap();
    command.envs([("OVIRT_URL", access.url), ("OVIRT_USERNAME", access.username), ("OVIRT_PASSWORD", access.password)]);
    command.env("OVIRT_CAFILE", ca_file);
    let output = tokio::time::timeout(DEADLINE, command.output()).await.unwrap().unwrap();
    let unemulated: Vec<_> = engine.journal().requests().into_iter().filter(|request| request.status == 501).collect();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|stream| String::from_utf8_lossy(stream));
    assert!(output.status.success() && unemulated.is_empty(), "{stdout}\n{stderr}\nnot emulated: {unemulated:?}");
    engine.settle().await;
    engine
}

#[tokio::test]
#[ignore = "needs the Python tools"]
async fn the_python_sdk_manages_a_vm() {
    let engine = run("python", "sdk_lifecycle.py").await;
    assert_eq!((engine.vm_names(), engine.disks()), (vec![], vec![]));
    let [boot] = &engine.boots("sdk1")[..] else { panic!("expected one boot") };
    assert_eq!(boot.cloud_init.as_ref().unwrap()["root_password"], "s3cret");
    assert_eq!(engine.harm()[0].kind, HarmKind::Shutdown);
}

#[tokio::test]
#[ignore = "needs the Python tools"]
async fn the_python_sdk_and_imageio_go_from_an_image_to_a_vm_on_the_sdn() {
    let engine = run("python", "sdk_resources.py").await;
    let image = [b"glebe".repeat(100_000), vec![0; (3 << 20) - 500_004], b"tail".to_vec()].concat();
    let disk = engine.disks().into_iter().find(|disk| disk.vms == ["sdk2"]).unwrap();
    assert_eq!(engine.disk_content(&disk.id).unwrap().sha256, sha256(&image));
    let nic = engine.boots("sdk2").remove(0).nics.remove(0);
    assert_eq!((nic.network.as_deref(), nic.port.unwrap().port_security), (Some("blue"), true));
    assert!(engine.templates().iter().any(|template| template.name == "golden" && template.sealed));
}

#[tokio::test]
#[ignore = "needs the Python tools"]
async fn ansible_manages_a_vm() {
    let engine = run("ansible-playbook", "ansible_lifecycle.yml").await;
    assert_eq!((engine.vm_names(), engine.disks()), (vec![], vec![]));
    let [boot] = &engine.boots("ansible1")[..] else { panic!("expected one boot") };
    assert_eq!((boot.memory, boot.nics[0].network.as_deref()), (2 * GIB, Some("vlan100")));
    assert_eq!(boot.cloud_init.as_ref().unwrap()["host_name"], "ansible1.lab");
}

#[tokio::test]
#[ignore = "needs the Python tools"]
async fn uclouds_sdk_manages_a_host_a_disk_an_eip_and_a_firewall() {
    let home = tempfile::tempdir().unwrap();
    let mut command = peer("python", "sdk_ucloud.py", home.path());
    let cloud = Cloud::start(ucloud::Options { step: Duration::from_millis(30), ..Default::default() }).await.unwrap();
    let access = cloud.access();
    command.envs([("BASE_URL", access.url), ("PUBLIC_KEY", access.public_key), ("PRIVATE_KEY", access.private_key)]);
    let output = tokio::time::timeout(DEADLINE, command.env("REGION", access.region).output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!((cloud.purchases().len(), cloud.holdings()), (5, vec![]));
    assert_eq!(cloud.boots("sdk1").iter().map(|boot| boot.cpus).collect::<Vec<_>>(), [2, 4, 4]);
}
