//! `glebe zone info`, `tree` and `select`.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use glebe_core::Size;
use glebe_placement::{Link, Node, Requirement, Strategy, key};
use glebe_zone::Client;
use glebe_zone::api::Demand;
use serde::Serialize;

use super::Output;
use crate::cli::reading;
use crate::cli::terminal::{boxed_table, print, print_json, say, table};

#[derive(clap::Args)]
pub struct Select {
    /// Conditions such as region=eu or 'compute_memory>=256GiB'
    #[arg(value_name = "REQUIREMENT")]
    conditions: Vec<String>,
    /// One more condition
    #[arg(long, visible_alias = "require", value_name = "REQUIREMENT")]
    requires: Vec<String>,
    /// Virtual CPUs
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    cpus: u32,
    /// Memory, such as 8GiB
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = size_of_a_vm)]
    memory: Size,
    /// Storage
    #[arg(long, value_name = "SIZE", default_value = "0", value_parser = size_of_a_vm)]
    disk: Size,
    /// Only hosts with this template
    #[arg(long)]
    template: Option<String>,
    /// Only hosts without a member of this group
    #[arg(long, value_name = "GROUP")]
    anti_affinity: Option<String>,
    /// spread or pack [default: each zone's own]
    #[arg(long)]
    strategy: Option<Strategy>,
    #[command(flatten)]
    output: Output,
}

/// A bare `64` is 64 bytes, which any host has room for.
fn size_of_a_vm(text: &str) -> Result<Size> {
    let size: Size = text.parse()?;
    ensure!(size.0 == 0 || size >= Size::mib(1), "that is only {size}; give a unit, as in 8GiB");
    Ok(size)
}

pub async fn info(client: &Client, as_json: bool) -> Result<()> {
    let info = client.persist(&reading(), Client::info).await?;
    if as_json {
        return print_json(&info);
    }
    let own = [("name".to_owned(), info.name), ("hosts".to_owned(), info.hosts.to_string())];
    let rolled = info.capabilities.into_iter().filter(|(name, _)| name != key::HOST).map(|(name, it)| (name, it.text));
    let mut rows: Vec<_> = rolled.chain(own).map(|(property, value)| vec![property, value]).collect();
    rows.sort();
    print(&boxed_table(&["Property", "Value"], rows))
}

/// One way to one zone.
#[derive(Serialize)]
struct Twig<'a> {
    name: &'a str,
    id: &'a str,
    /// `online`, `offline`, or `unknown` below a zone that is offline.
    status: &'static str,
    /// Whether the zone has come up before, by another way. Its children are not repeated.
    repeated: bool,
    hosts: u64,
    most_free_cpus: u64,
    most_free_memory: u64,
    capabilities: Vec<String>,
    /// Why one of its sites cannot be used now.
    trouble: Option<&'a str>,
    children: Vec<Twig<'a>>,
}

fn grow<'a>(
    nodes: &'a [Node],
    name: &'a str,
    id: &'a str,
    status: &'static str,
    seen: &mut HashSet<&'a str>,
) -> Twig<'a> {
    let (node, repeated) = (nodes.iter().find(|node| node.id == id), !seen.insert(id));
    let status_of = |link: &Link| match (status, link.online) {
        ("online", true) => "online",
        ("online", false) => "offline",
        _ => "unknown",
    };
    let links = node.iter().flat_map(|node| &node.links).filter(|_| !repeated);
    let children = links.map(|link| grow(nodes, &link.name, &link.id, status_of(link), seen)).collect();
    let (hosts, free) = node.map(|node| (node.summary.hosts, node.summary.most_free)).unwrap_or_default();
    let capabilities =
        node.iter().flat_map(|node| &node.statics.0).map(|(key, value)| format!("{key}={value}")).collect();
    Twig {
        name,
        id,
        status,
        repeated,
        hosts,
        most_free_cpus: free.cpus,
        most_free_memory: free.memory,
        capabilities,
        trouble: node.and_then(|node| node.trouble.as_deref()),
        children,
    }
}

fn rows(twig: &Twig, [own, below]: [&str; 2], all: &mut Vec<Vec<String>>) {
    let free = format!("{} CPUs, {}GiB", twig.most_free_cpus, twig.most_free_memory >> 30);
    let details = match twig.hosts {
        _ if twig.repeated => ["-".into(), "-".into(), "(as above)".into()],
        0 => ["0".into(), "-".into(), twig.capabilities.join(", ")],
        hosts => [hosts.to_string(), free, twig.capabilities.join(", ")],
    };
    all.push([format!("{own}{}", twig.name), twig.status.into()].into_iter().chain(details).collect());
    for (index, child) in twig.children.iter().enumerate() {
        let (fork, stem) = if index + 1 == twig.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        rows(child, [&format!("{below}{fork}"), &format!("{below}{stem}")], all);
    }
}

pub async fn tree(client: &Client, as_json: bool) -> Result<()> {
    let info = client.persist(&reading(), Client::info).await?;
    let root = grow(&info.nodes, &info.name, &info.id, "online", &mut HashSet::new());
    if as_json {
        return print_json(&root);
    }
    let mut all = Vec::new();
    rows(&root, ["", ""], &mut all);
    print(&table(&["ZONE", "STATUS", "HOSTS", "MOST FREE ON A HOST", "CAPABILITIES"], all))?;
    for (name, trouble) in info.nodes.iter().filter_map(|node| Some((&node.name, node.trouble.as_ref()?))) {
        say(&format!("warning: zone `{name}`: {trouble}"));
    }
    Ok(())
}

pub async fn select(client: &Client, args: Select) -> Result<()> {
    let Select { conditions, requires, cpus, memory, disk, template, anti_affinity, strategy, output } = args;
    let template = template.map(|name| format!("{}={name}", key::TEMPLATE));
    let requires: Vec<_> = conditions.into_iter().chain(requires).chain(template).collect();
    Requirement::parse_all(&requires)?;
    let demand = Demand { cpus, memory, disk, requires, anti_affinity, strategy, ..Demand::default() };
    let selection = client.persist(&reading(), |zone| zone.select(&demand)).await?;
    if output.json {
        print_json(&selection)?;
    } else {
        let rows =
            selection.verdicts.iter().map(|it| vec![it.zone.clone(), it.standing.words().into(), it.reason.clone()]);
        print(&table(&["ZONE", "VERDICT", "REASON"], rows))?;
    }
    let Some((zone, host)) = selection.zone.zip(selection.host) else { bail!("no zone would take it") };
    say(&format!("It would go to host `{host}` in zone `{zone}`. Nothing was reserved."));
    Ok(())
}
