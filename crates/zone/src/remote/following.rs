//! Submits a job and follows it to its end.
//!
//! Invariant: every request names its job, so repeating one starts nothing twice. A new VM's id is told to the caller
//! only with its job's outcome. A caller that stored it earlier would take the VM for tainted, though its zone may go on
//! to finish it; without the id, the next try resumes by name.

use std::time::Duration;

use glebe_core::{Error, ErrorKind, Poll, Result, Run, wait};
use glebe_vm::plan::Change;
use glebe_vm::{Converged, Failure, Outcome, VmSpec, Witness};

use super::persist;
use crate::Client;
use crate::api::{
    Action, ActionRequest, Code, Job, JobOutcome, JobQuery, Operation, OperationRequest, Reply, VmRequest,
};

const SUBMITTING: &str = "handing it to its zone";
const FOLLOWING: &str = "following its job";
const WAIT_SECONDS: u32 = 5;
/// Beyond a job's own limit, for putting things back after a failure.
const AFTERMATH: Duration = Duration::from_secs(330);
/// After Ctrl-C, where a slow exit invites a second one.
const HASTE: Duration = Duration::from_secs(6);
const STILL_RUNS: &str = "The job goes on in its zone. Run again when the zone answers, to continue from there.";

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// Like [`persist`], and also rides out a zone's restart.
async fn insist<T, Call: Future<Output = Reply<T>>>(run: &Run, call: impl Fn() -> Call) -> Result<Reply<T>> {
    wait(run, "its zone to answer", || async { persist(run, &call).await.map(Poll::Ready) }).await
}

async fn watch(client: &Client, run: &Run, mut job: Job) -> Result<JobOutcome> {
    loop {
        if let Some(outcome) = job.outcome {
            outcome.warnings.iter().for_each(|warning| run.warn(warning));
            return Ok(*outcome);
        }
        if !job.activity.is_empty() {
            run.report(&job.activity);
        }
        run.check_deadline("waiting for its job")?;
        let query = JobQuery { wait: Some(WAIT_SECONDS), seen: Some(job.activity.clone()) };
        job = run.unless_cancelled(insist(run, || client.job(&job.vm, &job.id, &query))).await??;
    }
}

/// The job's outcome. Ctrl-C is passed on, and the job gets a moment to say where it stopped.
async fn follow(client: &Client, run: &Run, job: Job) -> Outcome<JobOutcome> {
    let outcome = match watch(client, &run.with_limit(run.limit().saturating_add(AFTERMATH)), job.clone()).await {
        Err(interrupted) if interrupted.kind() == ErrorKind::Cancelled => {
            let stop = async { watch(client, &run.shielded(HASTE), client.cancel(&job.vm, &job.id).await?).await };
            tokio::time::timeout(HASTE, stop).await.ok().and_then(Result::ok).ok_or(interrupted)
        }
        other => other,
    };
    outcome.map_err(|error| Failure::during(FOLLOWING)(error.with_hint(STILL_RUNS)))
}

async fn submit<Call: Future<Output = Reply<Job>>>(run: &Run, call: impl Fn() -> Call) -> Outcome<Reply<Job>> {
    run.check_cancelled().map_err(Failure::during(SUBMITTING))?;
    insist(run, call).await.map_err(Failure::during(SUBMITTING))
}

async fn put(client: &Client, run: &Run, id: &str, request: VmRequest) -> Outcome<JobOutcome> {
    let request = VmRequest { job: Some(new_id()), timeout: Some(run.limit().as_secs_f64()), ..request };
    outcome_of(client, run, || client.put_vm(id, &request, run.owner())).await
}

fn converged(outcome: JobOutcome) -> Outcome<Converged> {
    outcome.failure().map_or(Ok(()), Err)?;
    let vm = outcome.vm.ok_or_else(|| Failure::during(FOLLOWING)(Error::failed("the job has ended without a VM")))?;
    Ok(Converged { vm, address_missing: outcome.address_missing })
}

pub(super) async fn create(client: &Client, run: &Run, spec: &VmSpec, witness: &dyn Witness) -> Outcome<Converged> {
    let request = VmRequest { spec: spec.clone(), provisional: true, ..VmRequest::default() };
    let outcome = put(client, run, &new_id(), request).await?;
    if let Some(vm) = &outcome.vm {
        outcome.born.iter().chain([vm]).for_each(|vm| witness.observed(vm));
        let is_recorded = outcome.failure().is_none_or(|failure| !vm.is_left_to_resume(&failure));
        if is_recorded && !matches!(insist(&run.shielded(HASTE), || client.confirm(&vm.id)).await, Ok(Ok(()))) {
            run.warn("its zone did not hear that it is recorded, so until its next change a creation of that name takes it up");
        }
    }
    converged(outcome)
}

pub(super) async fn change(
    client: &Client,
    run: &Run,
    id: &str,
    spec: &VmSpec,
    announced: &[Change],
) -> Outcome<Converged> {
    let request = VmRequest { spec: spec.clone(), announced: Some(announced.to_vec()), ..VmRequest::default() };
    converged(put(client, run, id, request).await?)
}

/// Returns whether there was anything to do.
pub(super) async fn act(client: &Client, run: &Run, id: &str, action: Action, request: ActionRequest) -> Outcome<bool> {
    let request = ActionRequest { job: Some(new_id()), ..request };
    let job = match submit(run, || client.act(id, action, &request)).await? {
        Err(fault) if fault.code == Code::Deleted && action == Action::Delete => return Ok(false),
        reply => reply.map_err(|fault| fault.into_failure(SUBMITTING))?,
    };
    let outcome = follow(client, run, job).await?;
    outcome.failure().map_or(Ok(outcome.acted), Err)
}

/// Submits the job that `call` asks for, and returns its outcome whether or not it has failed.
pub(super) async fn outcome_of<Call: Future<Output = Reply<Job>>>(
    client: &Client,
    run: &Run,
    call: impl Fn() -> Call,
) -> Outcome<JobOutcome> {
    follow(client, run, submit(run, call).await?.map_err(|fault| fault.into_failure(SUBMITTING))?).await
}

/// Returns the operation's result. `client` leads to the zone that has the site.
pub(super) async fn operate(client: &Client, run: &Run, operation: Operation) -> Outcome<String> {
    let (id, request) = (new_id(), OperationRequest { operation, timeout: Some(run.limit().as_secs_f64()) });
    outcome_of(client, run, || client.put_operation(&id, &request)).await?.into_result()
}
