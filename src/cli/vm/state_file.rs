//! Finds the VMs in a Terraform state, as stored or as `show -json` prints it.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

/// The id and the name of each managed `glebe_vm`.
pub fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let mut bytes = Vec::new();
    let (source, outcome) = match path.to_str() {
        Some("-") => ("standard input".into(), std::io::stdin().read_to_end(&mut bytes)),
        _ => (path.display().to_string(), std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))),
    };
    outcome
        .map_err(Into::into)
        .and_then(|_| parse(&bytes))
        .with_context(|| format!("cannot read the state in {source}"))
}

fn parse(bytes: &[u8]) -> Result<Vec<(String, String)>> {
    let state: Value = serde_json::from_str(&decode(bytes)).context("it is not JSON")?;
    let mut vms = Vec::new();
    if state["resources"].is_array() {
        collect(&state, &mut vms);
    } else if state.get("format_version").is_some() && state.get("planned_values").is_none() {
        collect(&state["values"]["root_module"], &mut vms);
    } else {
        bail!("it is not a Terraform state; use the output of `terraform state pull`");
    }
    Ok(vms)
}

/// PowerShell's `>` writes UTF-16.
fn decode(bytes: &[u8]) -> String {
    match bytes {
        [0xff, 0xfe, rest @ ..] => String::from_utf16_lossy(
            &rest.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect::<Vec<_>>(),
        ),
        _ => String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned(),
    }
}

fn collect(module: &Value, vms: &mut Vec<(String, String)>) {
    let items = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
    for resource in items(&module["resources"])
        .iter()
        .filter(|resource| resource["type"] == "glebe_vm" && resource["mode"] == "managed")
    {
        let instances = items(&resource["instances"]);
        for values in instances.iter().map(|instance| &instance["attributes"]).chain([&resource["values"]]) {
            let name = values["name"].as_str().unwrap_or_default();
            vms.extend(values["id"].as_str().map(|id| (id.to_owned(), name.to_owned())));
        }
    }
    for child in items(&module["child_modules"]) {
        collect(&child, vms);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_managed_vms_are_found_in_either_form_and_encoding() {
        let stored = |mode, kind| json!({ "mode": mode, "type": kind, "instances": [{ "attributes": { "id": mode, "name": kind } }] });
        let state = json!({ "resources": [stored("managed", "glebe_vm"), stored("data", "glebe_vm"), stored("managed", "glebe_disk")] });
        let module = json!({ "resources": [{ "mode": "managed", "type": "glebe_vm", "values": { "id": "managed", "name": "glebe_vm" } }] });
        let shown = json!({ "format_version": "1.0", "values": { "root_module": { "child_modules": [module] } } });
        for text in [state.to_string(), shown.to_string()] {
            let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [utf16, format!("\u{feff}{text}").into_bytes(), text.into_bytes()] {
                assert_eq!(parse(&bytes).unwrap(), [("managed".to_owned(), "glebe_vm".to_owned())]);
            }
        }
    }

    #[test]
    fn other_json_is_not_taken_for_an_empty_state() {
        for text in ["{}", "[]", r#"{"format_version":"1.2","planned_values":{}}"#] {
            assert!(parse(text.as_bytes()).unwrap_err().to_string().contains("not a Terraform state"), "{text}");
        }
    }
}
