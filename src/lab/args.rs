//! The arguments of `glebe lab`.
//!
//! `glebe` compiles this file too, for its help, completions and manual pages, so it must not use the lab's crate.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

pub const PARTS: [&str; 4] = ["ovirt", "fabric", "zones", "ucloud"];
pub const OVN_MODES: [&str; 2] = ["resetting", "preserving"];
pub const IMAGES: [&str; 9] =
    ["ec202111", "ec202211", "202211", "202311", "202405", "202411", "202505", "202511", "master"];
pub const SWITCHES: [&str; 5] = ["Leaf01", "Leaf02", "Leaf03", "Spine01", "Spine02"];

/// Arguments of `glebe lab`.
#[derive(clap::Args)]
pub struct Args {
    /// The lab's folder; labs in different folders run side by side
    #[arg(long, global = true, env = "GLEBE_LAB_DIR", default_value = ".lab")]
    pub dir: PathBuf,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the lab in the background, and return when it is ready
    Up(Contents),
    /// Stop the lab and remove its files
    Down,
    /// Print the exports that point Glebe at the lab, for `eval "$(glebe lab env)"`
    Env,
    /// List the requests that the emulators served
    Requests {
        /// Forget them afterwards
        #[arg(long)]
        clear: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change the pace of the engines, for the work that begins from now on
    Pace {
        /// Work as slowly as a real engine whose storage tasks end on rounds of this length [default: by steps]
        #[arg(long, value_name = "DURATION", value_parser = parse_round)]
        round: Option<Duration>,
    },
    /// Print as JSON what a VM's guest met at each boot: hardware, ports, and the files for cloud-init
    Boots {
        /// The VM's name
        vm: String,
    },
    /// Inject delays, errors, dropped replies and outages
    #[command(subcommand)]
    Fault(FaultCommand),
    /// Run a command as root on a switch, a server or the controller
    Exec {
        /// Leaf01 to Leaf03, Spine01, Spine02, server1 to server3, or controller
        name: String,
        /// The command and its arguments
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Be the background process
    #[command(hide = true)]
    Serve(Contents),
}

#[derive(clap::Args)]
pub struct Contents {
    /// What to emulate, separated by commas
    #[arg(long, value_delimiter = ',', default_value = "ovirt", value_parser = PARTS)]
    pub parts: Vec<String>,
    /// Add this many running VMs, vm0001 and on
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = RangedU64ValueParser::<usize>::new().range(..=50_000))]
    pub vms: usize,
    /// Make those VMs differ in their names, settings, devices and states
    #[arg(long, requires = "vms")]
    pub varied: bool,
    /// About how many milliseconds an operation takes
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub step_ms: u32,
    /// Make the engines as slow as a real one, whose storage tasks end only on rounds of 10s; less scales them down
    #[arg(long, value_name = "DURATION", value_parser = parse_round)]
    pub round: Option<Duration>,
    /// Whether the engine resets the fixed address of an SDN port at every start, as oVirt does when installed
    #[arg(long, default_value = OVN_MODES[0], value_parser = OVN_MODES)]
    pub ovn_mode: String,
    /// The SONiC image that the switches imitate: Edgecore's, with `ec`, or the community's
    #[arg(long, default_value = IMAGES[0], value_parser = IMAGES)]
    pub image: String,
}

#[derive(clap::Subcommand)]
pub enum FaultCommand {
    /// Make requests wait before they take effect
    Delay {
        /// For how many milliseconds
        ms: u32,
        #[command(flatten)]
        target: Target,
    },
    /// Refuse requests before they take effect
    Error {
        /// The HTTP status
        #[arg(default_value_t = 503, value_parser = clap::value_parser!(u16).range(400..600))]
        status: u16,
        /// The platform's explanation
        #[arg(long, default_value = "The lab injected this error.")]
        detail: String,
        /// Answer with an HTML page, as a proxy would
        #[arg(long, conflicts_with = "detail")]
        html: bool,
        /// Answer UCloud's requests with this RetCode instead, such as 153 for throttling or 8095 for a full quota
        #[arg(long, value_name = "N", conflicts_with_all = ["html", "status"], value_parser = clap::value_parser!(u16).range(1..))]
        ret_code: Option<u16>,
        #[command(flatten)]
        target: Target,
    },
    /// Let requests take effect, then close the connection without a reply
    Drop {
        /// Close it before they take effect instead
        #[arg(long)]
        before: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Close every connection, from the next matching request on
    Outage {
        /// For how many seconds [default: until `fault clear`]
        seconds: Option<u32>,
        #[command(flatten)]
        target: Target,
    },
    /// Disturb one switch of the fabric
    Switch(SwitchArgs),
    /// Remove every fault, end outages and release held commands
    Clear,
}

#[derive(clap::Args)]
pub struct Target {
    /// Only requests with this HTTP method
    #[arg(long)]
    pub method: Option<String>,
    /// Only requests whose path and query contain this text
    #[arg(long, value_name = "TEXT")]
    pub path: Option<String>,
    /// Let this many matching requests pass first
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: usize,
    /// Strike this many requests [default: all for a delay, otherwise 1]
    #[arg(long, value_name = "N")]
    pub times: Option<usize>,
    /// Strike until `fault clear`
    #[arg(long, conflicts_with = "times")]
    pub always: bool,
}

#[derive(clap::Args)]
pub struct SwitchArgs {
    /// The switch
    #[arg(value_parser = SWITCHES)]
    pub switch: String,
    #[command(subcommand)]
    pub action: Action,
    /// Only commands whose line contains this text
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pub command: Option<String>,
    /// Let this many matching commands pass first
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub skip: usize,
    /// Strike this many commands [default: all for slow and no-frr-reload, otherwise 1]
    #[arg(long, global = true, value_name = "N")]
    pub times: Option<usize>,
    /// Strike until `fault clear`
    #[arg(long, global = true, conflicts_with = "times")]
    pub always: bool,
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Hold a command before it starts, until `release`
    Hold {
        /// Hold it after it has done its work instead
        #[arg(long)]
        after: bool,
    },
    /// Wait until a command is held, and print it
    Wait {
        /// Fail after this many seconds
        #[arg(default_value_t = 60)]
        seconds: u32,
    },
    /// Let the held commands go on
    Release,
    /// Make commands wait before they start
    Slow {
        /// For how many milliseconds
        ms: u32,
    },
    /// Make a command do nothing and exit with 1
    Fail,
    /// Make `config apply-patch` fail midway
    PartialPatch {
        /// After how many entries
        changes: usize,
    },
    /// Make `config apply-patch` write everything and still fail, because a daemon edits BUFFER_PG
    FalseFailure,
    /// Make a breakout change nothing, and exit with 0 on images that do
    SilentBreakout,
    /// Make a breakout delete the old ports and stop, as when the ASIC is slow to let go of them
    HalfBreakout,
    /// Take frr-reload.py out of the bgp container
    NoFrrReload,
    /// Close every connection to the switch's loopback port until `fault clear`: at once, or from --command on
    Outage,
    /// Swap the cables in two of its ports; only a second swap undoes that
    SwapCables {
        /// One port
        one: String,
        /// The other
        other: String,
    },
}

fn parse_round(text: &str) -> anyhow::Result<Duration> {
    let round = humantime::parse_duration(text)?;
    let allowed = Duration::from_millis(1)..=Duration::from_secs(3600);
    anyhow::ensure!(allowed.contains(&round), "a round must last from 1ms to 1h");
    Ok(round)
}
