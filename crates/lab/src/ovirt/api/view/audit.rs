//! Views of jobs and events.

use serde_json::{Value, json};

use super::{ADMIN, entity, extend};
use crate::ovirt::model::{API, Event, Job, JobStatus, reference};

/// A job shows neither its correlation id nor why it failed.
pub fn job(job: &Job) -> Value {
    let status = match job.status {
        JobStatus::Started => "started",
        JobStatus::Finished => "finished",
        JobStatus::Failed => "failed",
    };
    let fields = json!({
        "description": job.description,
        "status": status,
        "start_time": job.started,
        "end_time": job.ended,
        "last_updated": job.ended.unwrap_or(job.started),
        "auto_cleared": true,
        "external": false,
        "owner": reference("users", ADMIN),
    });
    entity("jobs", job.id, &[], &[], fields)
}

pub fn event(event: &Event) -> Value {
    json!({
        "id": event.index.to_string(),
        "href": format!("{API}/events/{}", event.index),
        "index": event.index,
        "code": event.code as u16,
        "severity": event.code.severity(),
        "description": event.description,
        "correlation_id": event.correlation,
        "time": event.time,
        "origin": "oVirt",
        "vm": extend(reference("vms", event.vm), json!({"name": event.vm_name})),
    })
}
