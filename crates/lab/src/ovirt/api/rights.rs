//! What the user-level view shows, and what an account that is no administrator may do.
//!
//! The trap: a read that is denied is a 400, and only a write that is denied is a 403.

use serde_json::Value;

use super::{Account, Parameters};
use crate::ovirt::failure::{Failure, Result};

pub fn check_read(path: &[&str], parameters: &Parameters) -> Result<()> {
    let is_for_administrators = matches!(
        path,
        ["tags" | "openstacknetworkproviders" | "networkfilters", ..]
            | ["jobs" | "imagetransfers"]
            | ["hosts" | "events", _]
            | ["vms", _, "tags", ..]
            | ["clusters", _, "affinitygroups", ..]
    );
    // The filter decides, not the account: an administrator who asks for it is denied too.
    if if parameters.filtered { is_for_administrators } else { parameters.account == Account::User } {
        let detail = "query execution failed due to insufficient permissions.".to_owned();
        return Err(Failure::Fault { status: 400, reason: "Operation Failed", detail });
    }
    Ok(())
}

pub fn check_write(path: &[&str], parameters: &Parameters) -> Result<()> {
    let is_for_users = match path {
        ["vms", _, "tags" | "migrate", ..] => false,
        _ => matches!(path, ["vms" | "disks" | "templates" | "imagetransfers", ..]),
    };
    if parameters.account == Account::User && !is_for_users {
        return Err(Failure::refused(403, "User is not authorized to perform this action."));
    }
    Ok(())
}

/// Takes what only administrators may ask for out of a reply in the user-level view.
pub fn restrict(root: &str, document: &mut Value) {
    let hidden: &[&str] = match root {
        "vms" => return document.get_mut("vm").into_iter().for_each(|vms| restrict("vm", vms)),
        "storage_domains" => {
            return document.get_mut("storage_domain").into_iter().for_each(|all| restrict("storage_domain", all));
        }
        "vm" => &["host", "placement_policy", "payloads"],
        "disk" => &["vms"],
        "storage_domain" => &["data_centers"],
        "hosts" => &["host"],
        "api" => {
            document.get_mut("product_info").into_iter().for_each(|product| restrict("product_info", product));
            &["summary"]
        }
        "product_info" => &["instance_id"],
        _ => return,
    };
    match document {
        Value::Array(members) => members.iter_mut().for_each(|member| restrict(root, member)),
        Value::Object(fields) => fields.retain(|name, _| !hidden.contains(&name.as_str())),
        _ => {}
    }
}
