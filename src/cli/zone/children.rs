//! `glebe zone add`, `list`, `delete` and `forget`. A child's token is never taken as an argument.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use glebe_core::Error;
use glebe_zone::Client;
use glebe_zone::api::{Child, ChildSettings, Code, Fault};

use crate::cli::terminal::{ask_secret, confirm, print, print_json, read_input, say, table};
use crate::cli::{count, reading};

#[derive(clap::Args)]
pub struct Add {
    /// What this zone calls the child
    name: String,
    /// The child's address, such as https://eu.example:7440
    url: String,
    /// A file with an operator's token of the child; - is standard input [default: ask]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// A PEM file of the certificate authorities to trust for the child
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Allow plain HTTP beyond loopback, and any certificate
    #[arg(long, conflicts_with = "ca_file")]
    insecure: bool,
    /// Added to the child's cost, which is from 0 to 100 [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = finite)]
    weight_offset: Option<f64>,
    /// Multiplies the child's cost first [default: 1]
    #[arg(long, value_name = "N", value_parser = finite)]
    weight_scale: Option<f64>,
    /// Change the link of that name, as for a new token; it must lead to the same zone, and keeps its weights
    #[arg(long)]
    replace: bool,
}

#[derive(clap::Args)]
pub struct Delete {
    /// The child
    name: String,
    /// Also if it holds VMs, which then answer 503 until it is added again
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Forget {
    /// The VMs' ids, as `glebe vm list --json` shows them
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("it is not a number")
}

fn read_text(path: &Path) -> Result<String> {
    read_input(path).with_context(|| format!("cannot read {}", path.display()))
}

pub async fn add(client: &Client, args: Add) -> Result<()> {
    let Add { name, url, token_file, ca_file, insecure, weight_offset, weight_scale, replace } = args;
    let token = match token_file {
        Some(path) => read_text(&path)?,
        None => ask_secret(&format!("Token of `{name}`"))?
            .context("there is no terminal to ask for the child's token; use --token-file")?,
    };
    let (token, ca) = (Some(token.trim().to_owned()), ca_file.as_deref().map(read_text).transpose()?);
    let mut settings = ChildSettings { name: name.clone(), url, token, ca, insecure, weight_offset, weight_scale };
    let linked = if replace {
        let old = client.persist(&reading(), |zone| zone.child(&name)).await?;
        settings.weight_offset.get_or_insert(old.weight_offset);
        settings.weight_scale.get_or_insert(old.weight_scale);
        client.persist(&reading(), |zone| zone.change_child(&name, &settings)).await
    } else {
        client.persist(&reading(), |zone| zone.add_child(&settings)).await
    };
    let child = linked.with_context(|| format!("cannot link the child `{name}`"))?;
    say(&format!("Linked `{name}` at {}. `glebe zone tree` shows what it has.", child.url));
    Ok(())
}

pub async fn list(client: &Client, as_json: bool) -> Result<()> {
    let children = client.persist(&reading(), Client::children).await?;
    if as_json {
        return print_json(&children);
    }
    let row = |child: &Child| {
        let status = if child.online { "online" } else { "offline" };
        let numbers = [child.vms.to_string(), child.weight_offset.to_string(), child.weight_scale.to_string()];
        [child.name.clone(), child.url.clone(), status.into()].into_iter().chain(numbers).collect()
    };
    print(&table(&["NAME", "URL", "STATUS", "VMS", "OFFSET", "SCALE"], children.iter().map(row)))?;
    for (name, error) in children.iter().filter_map(|child| Some((&child.name, child.error.as_ref()?))) {
        say(&format!("warning: the last poll of `{name}` failed: {error}"));
    }
    Ok(())
}

pub async fn delete(client: &Client, Delete { name, force }: &Delete) -> Result<()> {
    let unlink = async {
        let child = client.persist(&reading(), |zone| zone.child(name)).await?;
        if child.vms > 0 && !force {
            return Err(Error::refused(format!("it holds {}", count(child.vms as usize, "VM"))).with_hint(
                "Delete them first. With --force they keep running, and answer 503 until it is added again.",
            ));
        }
        Ok(client.delete_child(name, *force).await?)
    };
    unlink.await.with_context(|| format!("cannot delete the child `{name}`"))?;
    say(&format!("Removed the link to `{name}`. The zone itself is untouched."));
    Ok(())
}

pub async fn forget(client: &Client, Forget { ids, yes }: &Forget) -> Result<()> {
    if !yes {
        say(&format!(
            "These will count as deleted, even if they still run, and Terraform will make them anew:\n  {}",
            ids.join("\n  ")
        ));
        confirm(&format!("Really forget {}?", count(ids.len(), "VM")))?;
    }
    for id in ids {
        let explain = |fault: Fault| match fault.code {
            Code::Unknown => fault.with_hint("Give its id, as `glebe vm list --json` shows it, and not its name."),
            _ => fault,
        };
        client
            .forget(id)
            .await
            .map_err(|fault| Error::from(explain(fault)))
            .with_context(|| format!("cannot forget the VM {id}"))?;
        say(&format!("{id}: forgotten"));
    }
    Ok(())
}
