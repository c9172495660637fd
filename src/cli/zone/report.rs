//! `glebe zone report`: what this host has, sent over HTTP or through an exchange.

use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, Result};
use glebe_core::Size;
use glebe_core::text::parse_duration;
use glebe_placement::{Capabilities, Value};
use glebe_zone::amqp::{Exchange, Reporter};
use glebe_zone::api::{Report, check_word};

use super::settings::DEFAULT_EXCHANGE;
use crate::cli::terminal::{print_error, print_json, read_input, say};
use crate::cli::{cancel_on_interrupt, reading};

/// The service whose numbers are the host's own size.
const COMPUTE: &str = "compute";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// More to say, or other values, such as gpu=a100, 'os=linux;bsd' or memory=512GiB; a number gets the service in front
    #[arg(value_name = "KEY=VALUE")]
    capabilities: Vec<String>,
    /// The host's name, as its site spells it [default: this machine's]
    #[arg(long)]
    host: Option<String>,
    /// What reports; compute also sends this machine's cpu, memory, disk and network
    #[arg(long, default_value = COMPUTE)]
    service: String,
    /// The folder whose free space is the host's disk
    #[arg(long, value_name = "FOLDER", default_value = "/var/lib")]
    storage: PathBuf,
    /// Keep reporting at this interval, which should be the zone's
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    every: Option<Duration>,
    /// Send through this broker, and need no profile; keep a password out of the arguments
    #[arg(long, value_name = "URL", env = "GLEBE_AMQP_URL", hide_env_values = true)]
    amqp_url: Option<String>,
    /// With a broker, a file with an operator's token, which signs the report and is not sent; - is standard input
    #[arg(long, value_name = "FILE", requires = "amqp_url")]
    token_file: Option<PathBuf>,
    /// The fan-out exchange of the zone's reports
    #[arg(long, value_name = "NAME", default_value = DEFAULT_EXCHANGE)]
    amqp_exchange: String,
    /// Use amqp:// beyond loopback
    #[arg(long)]
    allow_plain_amqp: bool,
    /// Print the report as JSON, and send nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, profile: Option<String>) -> Result<()> {
    let first = compose(&args)?;
    if args.dry_run {
        return print_json(&first);
    }
    let url = args.amqp_url.clone().filter(|url| !url.is_empty());
    let exchange = url.map(|url| Exchange::new(&url.into(), &args.amqp_exchange, args.allow_plain_amqp)).transpose()?;
    let exchange = exchange.map(|exchange| reporter(&args).map(|reporter| (exchange, reporter))).transpose()?;
    let client = if exchange.is_none() { Some(super::connect(profile).await?) } else { None };
    let warned = Once::new();
    let send = async |report: Report| {
        if let Some((exchange, reporter)) = &exchange {
            exchange.publish(&report, reporter).await?;
        }
        if let Some(client) = &client
            && !client.persist(&reading(), |zone| zone.report(&report)).await?.is_on_a_site
        {
            let warning = format!("warning: no site of that zone has a host `{}`, so no VM goes there", report.host);
            warned.call_once(|| say(&warning));
        }
        anyhow::Ok(())
    };
    let Some(interval) = args.every else {
        let Report { host, service, .. } = first.clone();
        send(first).await.with_context(|| format!("cannot report host `{host}`"))?;
        say(&format!("Reported `{service}` of host `{host}`. It counts for three of the zone's intervals."));
        if exchange.is_some() {
            say("No reply comes through a broker. If the zone refuses the token, its log says so.");
        }
        return Ok(());
    };
    let stop = cancel_on_interrupt()?;
    let forever = async {
        loop {
            // A zone that is away for a while is no reason to end a service.
            if let Err(error) = async { send(compose(&args)?).await }.await {
                print_error(&error);
            }
            tokio::time::sleep(interval).await;
        }
    };
    stop.run_until_cancelled(forever).await.unwrap_or(Ok(()))
}

fn reporter(args: &Args) -> Result<Reporter> {
    let path = args.token_file.as_ref().ok_or_else(|| {
        glebe_core::Error::invalid("a report through a broker must be signed, so it needs --token-file")
            .with_hint("`glebe zone token create NAME --role operator` makes a token.")
    })?;
    let read = || anyhow::Ok(Reporter::new(&read_input(path)?)?);
    read().with_context(|| format!("cannot use {}", path.display()))
}

fn compose(args: &Args) -> Result<Report> {
    let mut capabilities = Capabilities::parse(&args.capabilities)?;
    for value in capabilities.0.values_mut() {
        let text = value.to_string();
        let number =
            text.parse().ok().filter(|it: &f64| it.is_finite()).or(text.parse::<Size>().ok().map(|size| size.0 as f64));
        number.into_iter().for_each(|number| *value = Value::Number(number));
    }
    if args.service == COMPUTE {
        capabilities = capabilities.over(&measure(args)?);
    }
    let host = args.host.clone().unwrap_or_else(|| {
        rustix::system::uname().nodename().to_string_lossy().split('.').next().unwrap_or_default().to_owned()
    });
    check_word("the host's name", &host)
        .and(check_word("the service's name", &args.service))
        .map_err(glebe_core::Error::from)?;
    Ok(Report { host, service: args.service.clone(), capabilities })
}

/// What Linux does not tell is left out.
fn measure(args: &Args) -> Result<Capabilities> {
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let threads = read("/proc/cpuinfo".into()).lines().filter(|line| line.starts_with("processor")).count() as u64;
    let memory =
        read("/proc/meminfo".into()).lines().find_map(|line| line.strip_prefix("MemTotal:")?.parse::<Size>().ok());
    let storage =
        rustix::fs::statvfs(&args.storage).with_context(|| format!("cannot measure {}", args.storage.display()))?;
    let links = std::fs::read_dir("/sys/class/net").into_iter().flatten().flatten();
    let speeds = links.filter(|link| link.path().join("device").exists()).map(|link| read(link.path().join("speed")));
    let amounts = [
        ("cpu", Some(threads).filter(|&threads| threads > 0)),
        ("memory", memory.map(|size| size.0)),
        ("disk", Some(storage.f_bavail.saturating_mul(storage.f_frsize))),
        ("network", speeds.filter_map(|speed| speed.trim().parse().ok()).max()),
    ];
    Ok(Capabilities(
        amounts.into_iter().filter_map(|(key, amount)| Some((key.into(), Value::Number(amount? as f64)))).collect(),
    ))
}
