//! `glebe zone token`.

use anyhow::{Context, Result};
use glebe_core::Error;
use glebe_zone::Client;
use glebe_zone::api::{Role, Token};

use super::Output;
use crate::cli::reading;
use crate::cli::terminal::{print, print_json, say, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token and print its secret, which is shown only now
    Create {
        /// What to call it
        name: String,
        /// reader, operator or admin
        #[arg(long)]
        role: Role,
        /// The only project that it sees
        #[arg(long)]
        project: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// List the tokens that are valid
    List(Output),
    /// End a token
    Revoke {
        /// Its name
        name: String,
    },
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Create { name, role, project, output } => {
            let made = client.add_token(&Token { name: name.clone(), role, project }).await;
            let made = made.map_err(Error::from).with_context(|| format!("cannot make the token `{name}`"))?;
            if output.json { print_json(&made) } else { print(&made.secret) }
        }
        Command::List(output) => {
            let tokens = client.persist(&reading(), Client::tokens).await?;
            let row = |it: &Token| {
                vec![it.name.clone(), it.role.word().into(), it.project.clone().unwrap_or_else(|| "-".into())]
            };
            if output.json {
                print_json(&tokens)
            } else {
                print(&table(&["NAME", "ROLE", "PROJECT"], tokens.iter().map(row)))
            }
        }
        Command::Revoke { name } => {
            client
                .revoke_token(&name)
                .await
                .map_err(Error::from)
                .with_context(|| format!("cannot revoke the token `{name}`"))?;
            say(&format!("Revoked `{name}`."));
            Ok(())
        }
    }
}
