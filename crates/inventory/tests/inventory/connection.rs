//! Connection variables and their aliases.

use std::time::Duration;

use glebe_core::ExposeSecret;

use crate::support::{Project, assert_contains};

#[test]
fn the_last_alias_with_a_value_wins() {
    let inventory = Project::of_host(
        "
ansible_ssh_host: 192.0.2.1
ansible_host: '{{ never_evaluated }}'
ansible_port: '2222'
ansible_user: admin
ansible_ssh_user:
ansible_password: first
ansible_ssh_pass: 007
ansible_ssh_password: ''
ansible_sudo_pass: '{{ ansible_password }}'
ansible_private_key_file: ~/key
ansible_become: yes
ansible_host_key_checking: 'False'
ansible_ssh_timeout: 30
ansible_ssh_extra_args: -4
ansible_ssh_common_args: -J jump
",
    )
    .load();
    let connection = inventory.hosts()[0].connection().unwrap();
    assert!(!format!("{connection:?}").contains("first"));
    assert_eq!((&*connection.address, connection.port), ("192.0.2.1", Some(2222)));
    assert_eq!(connection.user.as_deref(), Some("admin"));
    assert_eq!(connection.password.unwrap().expose_secret(), "007");
    assert_eq!(connection.become_password.unwrap().expose_secret(), "first");
    assert_eq!(connection.private_key_file, std::env::home_dir().map(|home| home.join("key")));
    assert_eq!((connection.escalate, connection.host_key_checking), (Some(true), Some(false)));
    assert_eq!(connection.timeout, Some(Duration::from_secs(30)));
    let arguments: Vec<_> = connection.ssh_args.iter().map(|(text, origin)| (&**text, origin.line())).collect();
    assert_eq!(arguments, [("-J jump", 16), ("-4", 15)]);
}

#[test]
fn a_host_without_variables_is_reached_by_its_name() {
    let connection = Project::of_host("").load().hosts()[0].connection().unwrap();
    assert_eq!((&*connection.address, connection.port, connection.user), ("h", None, None));
}

#[test]
fn every_bad_setting_is_reported() {
    let project = Project::of_host(
        "ansible_host: 192.0.2.1/24\nansible_port: 70000\nansible_user: -x\nansible_become: maybe\nansible_password: [s3]",
    );
    let errors = project.show(&project.load().hosts()[0].connection().unwrap_err());
    assert_contains("all", &errors, &["prefix length", "1 to 65535", "user name", "`true` or `false`", "is a list"]);
    assert!(!errors.contains("s3]"), "{errors}");
}
