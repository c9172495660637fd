//! The ways to a daemon, and the one error for each that fails.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, geteuid, kill_process};

use super::{on_a_host, use_url, vm};
use crate::support::{Client, Output, Project};

const NOBODY: u32 = 65534;

fn set_mode(path: impl AsRef<std::path::Path>, mode: u32) {
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// `glebe` as an account without rights, whose runtime folder is the project's.
fn unprivileged(project: &Project, arguments: &str) -> Command {
    // The checkout may be closed to that account.
    let copy = project.lab.home().join("glebe");
    if !copy.exists() {
        Output::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_glebe")).arg(&copy)).succeeds();
    }
    let mut command = project.lab.command(copy);
    command.args(arguments.split(' ')).env("XDG_RUNTIME_DIR", project.lab.home());
    if geteuid().is_root() {
        std::os::unix::fs::chown(project.lab.home(), Some(NOBODY), None).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[test]
fn a_stopped_daemon_a_closed_socket_and_a_missing_virsh_are_one_error_each() {
    let project = Project::new(Client::Tofu);
    let socket = project.lab.home().join("socket");
    use_url(&project, &format!("qemu:///system?socket={}", socket.display()));
    drop(UnixListener::bind(&socket).unwrap());
    let configuration = format!("provider \"glebe\" {{; profile = \"kvm\"; }}; {}", vm(""));
    project.refuses(&configuration).has_one_error().says("daemon is not running").says("systemctl start");

    set_mode(&socket, 0);
    Output::of(&mut unprivileged(&project, "vm list"))
        .fails()
        .says("permission to use libvirt's socket")
        .says("group `libvirt`");

    use_url(&project, "qemu:///session");
    Output::of(unprivileged(&project, "vm list").env("PATH", project.lab.home()))
        .fails()
        .says("`virsh` is not installed");
}

#[test]
#[ignore = "needs libvirt"]
fn a_users_own_daemon_is_started_on_demand() {
    on_a_host(|project, _| {
        use_url(project, "qemu:///session");
        let checked = Output::of(&mut unprivileged(project, "profile check"));
        let pid = std::fs::read_to_string(project.lab.home().join("libvirt/libvirtd.pid")).unwrap_or_default();
        pid.trim().parse().ok().and_then(Pid::from_raw).inspect(|&pid| kill_process(pid, Signal::KILL).unwrap());
        checked.succeeds().says("ok: libvirt at qemu:///session of user");
    });
}

#[test]
#[ignore = "needs libvirt"]
fn a_host_without_kvm_says_how_to_emulate() {
    on_a_host(|project, kvm| {
        project.lab.glebe(&format!("profile add plain --url {} --default", kvm.url)).succeeds();
        project.refuses(&vm("")).has_one_error().says("cannot run x86 guests with KVM").says("accelerator = \"tcg\"");
        project.lab.glebe("profile add x --url qemu:///system --username root").fails().says("takes no account");
    });
}

/// Real OpenSSH at both ends. The server runs beside the daemon, on the client's pipes.
#[test]
#[ignore = "needs sshd"]
fn a_remote_host_is_reached_through_ssh_as_root() {
    on_a_host(|project, kvm| {
        let home = project.lab.home().display().to_string();
        for key in ["host", "user", "stranger"] {
            Output::of(project.lab.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key])).succeeds();
        }
        let server = format!("HostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\nStrictModes no\nUsePAM yes\n");
        project.lab.write("sshd_config", &server);
        std::fs::create_dir(format!("/proc/{}/root/run/sshd", kvm.pid())).unwrap();
        let sshd = format!("nsenter --mount --target {} /usr/sbin/sshd -i -f {home}/sshd_config", kvm.pid());
        project.lab.write(
            "ssh_config",
            &format!("ProxyCommand {sshd}\nUserKnownHostsFile {home}/known\nIdentitiesOnly yes\n"),
        );
        set_mode(project.lab.write("ssh", &format!("#!/bin/sh\nexec ssh -F {home}/ssh_config \"$@\"\n")), 0o755);
        let log_in = |key: &str| {
            use_url(project, &format!("qemu+ssh://root@localhost/system?command={home}/ssh&keyfile={home}/{key}"))
        };

        log_in("user");
        project.lab.glebe("vm list").fails().says("Host key verification failed");
        let host_key = std::fs::read_to_string(format!("{home}/host.pub")).unwrap();
        project.lab.write("known", &format!("localhost {host_key}"));
        log_in("stranger");
        project.lab.glebe("vm list").fails().says("Permission denied");
        log_in("user");
        project.apply(&vm(r#"cloud_init {; hostname = "far"; }"#));
        assert_eq!(kvm.guest("db").run("hostname"), "far");

        use_url(project, &kvm.url);
        project.run("plan").fails().says("moved_from");
    });
}
