//! The `glebe` binary: a provider when Terraform or OpenTofu starts it, and a command line otherwise.

mod adopt;
mod cli;
mod site;

use std::process::ExitCode;

fn main() -> ExitCode {
    // The work is waiting on the network. More threads would only add hand-offs.
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(run());
            runtime.shutdown_background();
            outcome
        });
    outcome.unwrap_or_else(|error| {
        cli::print_error(&error);
        ExitCode::FAILURE
    })
}

async fn run() -> anyhow::Result<ExitCode> {
    if glebe_tfplugin::launched_by_client() && std::env::args_os().len() == 1 {
        glebe_provider::serve(|selection, run| Box::pin(site::reach(selection, run))).await?;
        return Ok(ExitCode::SUCCESS);
    }
    cli::run().await
}
