//! The users of a node, and what sudo allows them. These files are in the node's own `/etc`.

use std::fs;
use std::os::unix::fs::chown;

use anyhow::Result;

use crate::fabric::process::{NODE_PATH, set_mode, write_file};
use crate::fabric::topology::USER;

/// [`PASSWORD`](crate::fabric::topology::PASSWORD), as `openssl passwd -6` hashes it.
const PASSWORD_HASH: &str =
    "$6$glebelab$KJYvwxUJ6ektKvcYprdsedsOZkuwDle/iyQUL/RAeENYuIBVu8kzzFfImI92PzGt7GtUjYUv0vfaPJlTH4jgg/";
/// From here on, so that no user of the machine has the same id and with it a hold on the lab's processes.
const FIRST_ID: u32 = 64_900;

/// The user and group ids of the login user, and those of FRR. Without root there is only one of each.
fn ids(rootless: bool) -> [(u32, u32); 2] {
    let own = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    if rootless { [own; 2] } else { [(FIRST_ID, FIRST_ID), (FIRST_ID + 1, FIRST_ID + 1)] }
}

pub fn create(rootless: bool) -> Result<()> {
    let [(user, group), (frr_user, frr_group)] = ids(rootless);
    let (home, sshd, lldpd) = (format!("/home/{USER}"), FIRST_ID + 2, FIRST_ID + 3);
    let users = format!(
        "root:x:0:0::/root:/bin/bash\n{USER}:x:{user}:{group}::{home}:/bin/bash\n\
         frr:x:{frr_user}:{frr_group}::/:/bin/false\nsshd:x:{sshd}:{sshd}::/run/sshd:/bin/false\n\
         _lldpd:x:{lldpd}:{lldpd}::/run/lldpd:/bin/false\n"
    );
    write_file("/etc/passwd", users)?;
    let groups =
        format!("root:x:0:\n{USER}:x:{group}:\nfrr:x:{frr_group}:\nfrrvty:x:{frr_group}:frr\n_lldpd:x:{lldpd}:\n");
    write_file("/etc/group", groups)?;
    write_file("/etc/shadow", format!("root:*:19000::::::\n{USER}:{PASSWORD_HASH}:19000::::::\n"))?;
    set_mode("/etc/shadow", 0o600)?;
    fs::create_dir(&home)?;
    chown(&home, Some(user), Some(group))?;

    // On SONiC the user is in the group `docker`, so these two need no password.
    let sudoers = format!(
        "Defaults secure_path=\"{NODE_PATH}\", !lecture\nroot ALL=(ALL:ALL) ALL\n{USER} ALL=(ALL:ALL) ALL\n\
         {USER} ALL=(root) NOPASSWD: /usr/local/bin/docker, /usr/local/bin/vtysh\n"
    );
    write_file("/etc/sudoers", sudoers)?;
    set_mode("/etc/sudoers", 0o440)?;
    let rules = "auth required pam_unix.so nodelay\naccount required pam_permit.so\nsession required pam_permit.so\n";
    write_file("/etc/pam.d/sudo", rules)?;
    // Debian's vtysh asks PAM too.
    write_file("/etc/pam.d/frr", "auth required pam_permit.so\naccount required pam_permit.so\n")
}

/// Makes a folder that FRR's daemons can write to.
pub fn create_frr_folder(path: &str, rootless: bool) -> Result<()> {
    let [_, (user, group)] = ids(rootless);
    fs::create_dir_all(path)?;
    Ok(chown(path, Some(user), Some(group))?)
}
