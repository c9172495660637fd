//! Runs that succeed.

use serde_json::{Value, json};

use crate::project::{Project, assert_contains};

crate::on_both_clients!(
    a_box_is_created_updated_refreshed_and_destroyed,
    an_imported_box_needs_no_change,
    a_data_source_is_read,
    a_write_only_value_reaches_the_provider_and_is_never_stored,
    old_state_is_upgraded,
    a_state_that_cannot_be_upgraded_whole_is_refused_and_kept,
    unknown_values_and_blocks_survive_planning,
    a_value_may_exceed_the_usual_grpc_limit,
    tls_may_be_turned_off,
    the_client_sees_the_schema,
);

fn a_box_is_created_updated_refreshed_and_destroyed(project: &Project) {
    project.declare_box("content = \"one\"\nitem { name = \"x\" }");
    project.apply();
    let expected = json!({
        "id": "a", "name": "a", "content": "one", "size": 1, "labels": null, "protected": null, "fault": null,
        "receipt": {"actions": ["create"], "signature": null},
        "item": [{"name": "x", "count": null, "id": "x"}],
        "lock": null,
    });
    assert_eq!(project.stored_box()["attributes"], expected);
    project.assert_converged();

    project.declare_box("content = \"two\"\nsize = 9007199254740993");
    project.apply();
    assert_eq!(project.read("boxes/a"), "two");
    assert_eq!(project.stored_box()["attributes"]["size"], 9_007_199_254_740_993_i64);
    // What `reopen` drops is not drift. Terraform 1.11 gives a detailed exit code of 2 even for equal states.
    assert_contains(&project.expect(0, "plan -refresh-only"), "No changes.");

    project.write("boxes/a", "tampered");
    assert_contains(&project.expect(2, "plan -detailed-exitcode"), "\"tampered\" -> \"two\"");
    std::fs::remove_file(project.path("boxes/a")).unwrap();
    assert_contains(&project.apply(), "1 added");

    project.expect(0, "destroy -auto-approve");
    assert!(project.stored_box().is_null());
    assert!(!project.path("boxes/a").exists());
}

fn an_imported_box_needs_no_change(project: &Project) {
    project.declare_box("content = \"found\"");
    assert_contains(&project.expect(1, "import toy_box.a x/y"), "Not the id of a box");
    project.write("boxes/a", "found");
    project.expect(0, "import toy_box.a a");
    assert_eq!(project.stored_box()["attributes"]["content"], "found");
    project.assert_converged();
}

fn a_data_source_is_read(project: &Project) {
    project.declare_box("content = \"inside\"");
    project.write(
        "peek.tf",
        "data \"toy_peek\" \"a\" { name = toy_box.a.id }\noutput \"seen\" { value = data.toy_peek.a.content }",
    );
    project.apply();
    assert_eq!(project.state()["outputs"]["seen"]["value"], "inside");
}

fn a_write_only_value_reaches_the_provider_and_is_never_stored(project: &Project) {
    project.declare_box("lock {\nhint = \"a pet\"\ncode_wo = upper(\"sesame\")\n}");
    let shown = project.expect(0, "plan -out=saved");
    assert!(!shown.contains("SESAME") && !shown.contains("a pet"), "{shown}");
    assert!(!project.expect(0, "show -json saved").contains("SESAME"));
    project.expect(0, "apply saved");
    assert_eq!(project.read("boxes/a.code"), "SESAME");
    assert_eq!(project.stored_box()["attributes"]["lock"], json!({"hint": "a pet", "code_wo": null}));
    project.assert_converged();
}

/// Replaces the stored box with one of that schema version.
fn store_as(project: &Project, version: i64, attributes: &Value) {
    let mut state = project.state();
    state["resources"][0]["instances"][0] = json!({"schema_version": version, "attributes": attributes});
    project.write("terraform.tfstate", &state.to_string());
}

fn old_state_is_upgraded(project: &Project) {
    project.declare_box("size = 7");
    project.apply();
    for (version, name) in [(1, "title"), (2, "name")] {
        store_as(project, version, &json!({"id": "a", name: "a", "size": "7"}));
        assert_contains(&project.apply(), "0 added, 0 changed, 0 destroyed");
        let stored = project.stored_box();
        let found = json!([stored["schema_version"], stored["attributes"]["name"], stored["attributes"]["size"]]);
        assert_eq!(found, json!([3, "a", 7]));
    }
}

fn a_state_that_cannot_be_upgraded_whole_is_refused_and_kept(project: &Project) {
    project.declare_box("");
    project.apply();
    let cases = [
        (1, json!({"id": "a", "title": "a", "size": "big"}), "from schema version 2 to 3"),
        (2, json!({"id": "a", "name": "a", "colour": "red"}), "no place for `colour`"),
        (4, json!({"id": "a", "name": "a", "colour": "red"}), "newer provider version"),
    ];
    for (version, attributes, reason) in cases {
        store_as(project, version, &attributes);
        assert_contains(&project.expect(1, "apply -auto-approve"), reason);
        let stored = project.stored_box();
        assert_eq!((&stored["schema_version"], &stored["attributes"]), (&json!(version), &attributes));
    }
}

fn unknown_values_and_blocks_survive_planning(project: &Project) {
    project.write("later.tf", "resource \"terraform_data\" \"later\" { input = [\"x\"] }");
    project.declare_box(
        r#"
        content = "pre-${terraform_data.later.output[0]}"
        labels  = ["known", terraform_data.later.output[0]]
        dynamic "item" {
          for_each = terraform_data.later.output
          content { name = item.value }
        }
        dynamic "lock" {
          for_each = terraform_data.later.output
          content {
            hint    = lock.value
            code_wo = "sesame"
          }
        }"#,
    );
    project.apply();
    let stored = &project.stored_box()["attributes"];
    assert_eq!(stored["content"], "pre-x");
    assert_eq!(stored["labels"], json!(["known", "x"]));
    assert_eq!(stored["item"], json!([{"name": "x", "count": null, "id": "x"}]));
    assert_eq!(stored["lock"], json!({"hint": "x", "code_wo": null}));
    project.assert_converged();
}

fn a_value_may_exceed_the_usual_grpc_limit(project: &Project) {
    let content = "x".repeat(5 << 20);
    project.write("large.txt", &content);
    project.declare_box("content = sensitive(file(\"large.txt\"))");
    project.apply();
    assert!(project.read("boxes/a") == content);
}

fn tls_may_be_turned_off(project: &Project) {
    project.declare_box("");
    let output = project.command("apply -auto-approve").env("TF_DISABLE_PLUGIN_TLS", "1").output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn the_client_sees_the_schema(project: &Project) {
    let printed: Value = serde_json::from_str(&project.expect(0, "providers schema -json")).unwrap();
    let schema = &printed["provider_schemas"]["terraform.local/test/toy"]["resource_schemas"]["toy_box"];
    assert_eq!(schema["version"], 3);
    let size = json!({
        "type": "number", "optional": true, "computed": true,
        "description": "Defaults to 1.", "description_kind": "markdown",
    });
    assert_eq!(schema["block"]["attributes"]["size"], size);
    let lock = &schema["block"]["block_types"]["lock"];
    assert_eq!(lock["nesting_mode"], "single");
    assert_eq!(lock["block"]["description"], "Keeps the box shut.");
    assert_eq!(lock["block"]["attributes"]["code_wo"]["write_only"], true);
}
