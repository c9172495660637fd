//! Measures the life of many VMs on a real libvirt beside the provider `dmacvicar/libvirt`, and a drain beside `virsh`.

mod hosts;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use self::hosts::Hosts;
use super::glebe;
use super::measure::{Times, output};
use super::score::{Goal, Score};

/// Each with the client's arguments, and what share of the VMs must then exist.
const PHASES: [(&str, &str, usize); 4] = [
    ("Create", "apply -auto-approve", 1),
    ("Plan", "plan -detailed-exitcode", 1),
    ("Grow the data disk", "apply -auto-approve -var gib=2", 1),
    ("Destroy", "destroy -auto-approve -var gib=2", 0),
];
const GUESTS: usize = 4;

#[derive(clap::Args)]
pub struct Settings {
    /// The binary of dmacvicar/libvirt 0.8, which runs beside Glebe if it is given
    #[arg(long)]
    peer: Option<PathBuf>,
    /// How many drains are timed
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

/// Seconds, CPU seconds of client, provider and daemon, and the megabytes of the largest among the first two.
type Cost = [f64; 3];

pub fn run(settings: &Settings) -> Result<Vec<Score>> {
    println!("| VMs | Work | Tool | Time | CPU | Peak memory |\n|---|---|---|---|---|---|");
    let (mut own, mut worst) = (Vec::new(), [0.0_f64; 2]);
    for vms in [20, 100, 200] {
        let ours = live(vms, None)?;
        let theirs = settings.peer.as_deref().filter(|_| vms <= 100).map(|peer| live(vms, Some(peer))).transpose()?;
        for (index, (work, ..)) in PHASES.iter().enumerate() {
            let row = |tool: &str, [time, cpu, memory]: Cost| {
                println!("| {vms} | {work} | {tool} | {time:.2} s | {cpu:.2} s | {memory:.0} MB |");
            };
            row("Glebe", ours[index]);
            if let Some(theirs) = &theirs {
                row("`dmacvicar/libvirt`", theirs[index]);
                worst = [0, 1].map(|part| worst[part].max(ours[index][part] / theirs[index][part]));
            }
        }
        own.push(ours);
    }
    let growth = own[2].iter().zip(&own[0]).map(|(large, small)| large[1] / small[1]).fold(0.0, f64::max);
    let mut scores = vec![
        Score::new("libvirt: CPU for ten times the VMs, at worst", "libvirt", growth, Goal::AtMost(12.0)),
        Score::new("A drain: times as long as `virsh`", "libvirt", drain(settings.runs)?, Goal::AtMost(1.2)),
    ];
    if settings.peer.is_some() {
        let goals =
            [("libvirt: share of the peer's time, at worst", 1.0), ("libvirt: share of the peer's CPU, at worst", 0.5)];
        scores.extend(
            goals
                .iter()
                .zip(worst)
                .map(|(&(what, goal), share)| Score::new(what, "libvirt", share, Goal::AtMost(goal))),
        );
    }
    Ok(scores)
}

fn virsh(hosts: &Hosts, host: usize, command: &str) -> Result<String> {
    output(hosts.command(Path::new("virsh")).args(["--quiet", "--connect", &hosts.urls[host], command]))
}

fn live(vms: usize, peer: Option<&Path>) -> Result<Vec<Cost>> {
    let mut hosts = Hosts::start(1, peer)?;
    // The daemon examines QEMU once.
    virsh(&hosts, 0, "domcapabilities --virttype qemu")?;
    let mut measure = |&(work, arguments, share): &(&str, &str, usize)| {
        let before = hosts.daemon_seconds()?;
        let mut meter = hosts.command(&std::env::current_exe()?);
        meter
            .args(["bench", "meter", "--"])
            .arg(&hosts.tofu)
            .args(arguments.split(' '))
            .env("TF_VAR_vms", vms.to_string());
        let figures: Vec<f64> = output(&mut meter)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        let [time, cpu, memory] = figures[..] else { bail!("the meter printed {figures:?}") };
        let cost = [time, cpu + hosts.daemon_seconds()? - before, memory];
        ensure!(virsh(&hosts, 0, "list --all --name")?.split_whitespace().count() == vms * share, "{work} missed VMs");
        Ok(cost)
    };
    PHASES.iter().map(&mut measure).collect()
}

/// Glebe empties the first host and `virsh` the second, in turns, each with two migrations at once.
fn drain(runs: u8) -> Result<f64> {
    let hosts = &Hosts::start(2, None)?;
    let glebe = |arguments: &str| output(hosts.command(&glebe()).args(arguments.split(' ')));
    output(hosts.command(&hosts.tofu).args([
        "apply",
        "-auto-approve",
        "-var=power=running",
        &format!("-var=vms={GUESTS}"),
    ]))?;
    // The guests boot meanwhile.
    std::thread::sleep(std::time::Duration::from_secs(30));
    glebe("host drain kvm1 --yes")?;
    glebe("host undrain kvm1")?;
    let options = "--live --p2p --persistent --undefinesource --unsafe --abort-on-error --auto-converge";
    let peer = hosts.urls[0].replace("qemu:", "qemu+unix:");
    let half = |first: usize| {
        let migrate = |vm| virsh(hosts, 1, &format!("migrate {options} vm{vm} {peer}")).map(drop);
        (first..GUESTS).step_by(2).try_for_each(migrate)
    };
    let (mut ours, mut theirs) = (Times::default(), Times::default());
    for _ in 0..runs {
        ours.record(|| glebe("host drain kvm0 --yes"))?;
        ensure!(virsh(hosts, 1, "list --name")?.split_whitespace().count() == GUESTS, "the drain missed guests");
        glebe("host undrain kvm0")?;
        theirs.record(|| {
            std::thread::scope(|scope| {
                let other = scope.spawn(|| half(1));
                half(0).and(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            })
        })?;
    }
    println!(
        "\n| {GUESTS} guests | Median | Range |\n|---|---|---|\n| `glebe host drain` | {ours} |\n| `virsh migrate` | {theirs} |"
    );
    Ok(ours.median() / theirs.median())
}
