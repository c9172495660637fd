//! Boots a switch: its files, Redis, the `bgp` and `lldp` containers, the firewall and sshd.

use std::fs;

use anyhow::Result;

use super::{accounts, files, mount};
use crate::fabric::layout::{self, Facts, SHARED_ON_NODE};
use crate::fabric::process::{NODE_PATH, Run, command, ip, say, set_network_option, wait_until, write_file};
use crate::fabric::sonic::follower::Follower;
use crate::fabric::sonic::store::{self, Store};
use crate::fabric::sonic::{Device, bgp, cacl, lldp, seed, services};
use crate::fabric::topology::{Switch, USER};

/// Boots, says so, and then is the daemons that follow Config DB.
pub fn run(switch: &'static Switch, facts: Facts) -> Result<u8> {
    let device = Device { switch, facts };
    files::isolate("sonic", facts)?;
    files::install_programs(facts)?;
    device.record()?;
    write_image_files(device)?;
    ip(&["link set lo up".to_owned()])?;
    set_network_option("ipv4/ip_forward", 1)?;
    set_network_option("ipv6/conf/all/forwarding", 1)?;

    let mut store = Store::start()?;
    let config = seed::config(device);
    store.load(&config)?;
    write_file(store::BOOT_COPY, config.to_pretty_json()?)?;
    let follower = Follower::start(device)?;
    for folder in [bgp::CONFIG_FOLDER, "/run/frr", "/var/log/frr"] {
        accounts::create_frr_folder(folder, facts.rootless)?;
    }
    bgp::create_container()?;
    services::start(device)?;
    lldp::start(device, &config)?;
    start_sshd(device)?;
    say("ready");
    follower.run()
}

fn write_image_files(Device { switch, facts }: Device) -> Result<()> {
    let (platform, image) = (switch.platform(), facts.image);
    let (name, hwsku, version, branch) = (platform.name(), platform.hwsku(), image.build_version(), image.branch());
    let version_file = format!("---\nbuild_version: '{version}'\nasic_type: broadcom\nbranch: '{branch}'\n");
    write_file("/etc/sonic/sonic_version.yml", version_file)?;
    let environment = format!("SONIC_VERSION={version}\nPLATFORM={name}\nHWSKU={hwsku}\nASIC_TYPE=broadcom\n");
    write_file("/etc/sonic/sonic-environment", environment)?;
    if image.is_edgecore() {
        write_file(cacl::EXTENDED_RULES, "{\"ipv4\": [], \"ipv6\": []}\n")?;
    }
    write_file("/etc/sonic/snmp.yml", "snmp_rocommunity: public\nsnmp_location: public\n")?;
    let packages = command("python3 -c").arg("import site; print(site.getsitepackages()[0])").run()?;
    mount::empty("/usr/local/lib", 0o755)?;
    write_file(
        format!("{}/generic_config_updater/gu_common.py", packages.trim()),
        include_str!("../sonic/gu_common.py"),
    )?;

    mount::empty("/usr/share", 0o755)?;
    mount::link_entries("/usr/share", "/usr/share", |name| name != "sonic")?;
    let folder = format!("/usr/share/sonic/device/{name}");
    write_file(format!("{folder}/platform.json"), format!("{:#}\n", platform.platform_json()))?;
    write_file(format!("{folder}/{hwsku}/hwsku.json"), format!("{:#}\n", platform.hwsku_json()))
}

fn start_sshd(Device { switch, facts }: Device) -> Result<()> {
    let passwords = if facts.rootless { "no" } else { "yes" };
    let (host_key, authorized_keys) = (layout::host_key(switch.name), layout::AUTHORIZED_KEYS);
    let settings = format!(
        "\
HostKey {SHARED_ON_NODE}/{host_key}
AuthorizedKeysFile {SHARED_ON_NODE}/{authorized_keys}
AllowUsers {USER}
PasswordAuthentication {passwords}
KbdInteractiveAuthentication no
UsePAM no
StrictModes no
PrintMotd no
MaxStartups 100
SetEnv PATH={NODE_PATH}
Subsystem sftp internal-sftp
"
    );
    write_file("/etc/ssh/sshd_config", settings)?;
    fs::create_dir("/run/sshd")?;
    command("/usr/sbin/sshd -E /var/log/auth.log").run()?;
    // It detaches before it listens, and writes this file afterwards.
    wait_until("sshd listens", || fs::exists("/run/sshd.pid").is_ok_and(|found| found))
}
