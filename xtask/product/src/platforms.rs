//! Generates the table of what each platform supports, from the rules that the planner obeys.

use glebe_vm::{Argument, Needs, Rules};

const PLATFORMS: [&Rules; 3] = [&glebe_ovirt::RULES, &glebe_libvirt::RULES, &glebe_ucloud::RULES];

const HEAD: &str = "\
<!-- Generated from the platforms' rules by `cargo xtask docs`. Do not edit. -->

# What each platform supports

A cell says what changing the argument on a running VM takes at best. [Managing VMs](vms.md#what-a-change-costs-on-ovirt),
[libvirt](libvirt.md#what-a-change-costs) and [UCloud](ucloud.md#what-a-change-costs) give the conditions. An argument marked `no` is a plan error.
";

fn label(argument: Argument) -> String {
    let name = argument.name();
    match argument {
        Argument::ImageSource => "Resource `glebe_image`".into(),
        Argument::TemplateSeal => "Resource `glebe_template`".into(),
        Argument::SnapshotDisks => "Resource `glebe_snapshot`".into(),
        Argument::Disk | Argument::Nic => format!("Adding a `{name}`"),
        Argument::DiskAlias | Argument::DiskDescription | Argument::DiskFormat | Argument::DiskSparse => {
            format!("A `glebe_disk`'s `{name}`")
        }
        Argument::DiskSize
        | Argument::DiskStorage
        | Argument::DiskBackup
        | Argument::DiskBus
        | Argument::DiskBootable => {
            format!("A disk's `{name}`")
        }
        Argument::MachineType | Argument::ChargeType | Argument::Firewall => format!("`ucloud.{name}`"),
        _ if argument.is_of_nic() => format!("A NIC's `{name}`"),
        _ => format!("`{name}`"),
    }
}

fn cell(rules: &Rules, argument: Argument) -> &'static str {
    match (argument, rules.needs(argument)) {
        _ if !rules.has(argument) => "no",
        (Argument::ImageSource | Argument::TemplateSeal | Argument::SnapshotDisks | Argument::Rental, _) => "yes",
        (Argument::CloudInit | Argument::Sysprep, _) => "at the first boot",
        (_, Needs::Nothing) => "live",
        (_, Needs::Restart) => "staged",
        (_, Needs::Unplug) => "unplugs it",
        (_, Needs::Stop) => "needs a stop",
        (_, Needs::Never) => "fixed at creation",
    }
}

pub fn page() -> String {
    let mut arguments = Vec::new();
    for &(argument, _) in PLATFORMS.iter().flat_map(|rules| rules.arguments) {
        arguments.extend(Some(argument).filter(|argument| !arguments.contains(argument)));
    }
    let row = |first: &str, cells: [&str; PLATFORMS.len()]| format!("| {first} | {} |\n", cells.join(" | "));
    let rows =
        arguments.into_iter().map(|argument| row(&label(argument), PLATFORMS.map(|rules| cell(rules, argument))));
    let heading = row("", PLATFORMS.map(|rules| rules.platform)) + &row("---", PLATFORMS.map(|_| "---"));
    format!("{HEAD}\n{heading}{}", rows.collect::<String>())
}
