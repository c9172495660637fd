//! Runs that are refused, fail or are interrupted: what the user sees, and what state is left.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::project::{Project, assert_contains, eventually};

crate::on_both_clients!(
    diagnostics_point_at_the_source_line,
    a_panic_in_create_keeps_the_checkpointed_id,
    a_failed_update_stores_the_checkpoint_or_else_the_prior_state,
    a_replace_note_reaches_the_create_plan_but_never_state,
    an_interrupted_create_keeps_its_id,
    hundreds_of_creates_run_at_once_and_all_keep_their_ids,
);

fn diagnostics_point_at_the_source_line(project: &Project) {
    let cases = [
        ("item {\nname = \"\"\n}", "Empty item[0].name", "main.tf line 4"),
        ("item { name = \"x\" }\nitem {\nname = \"y\"\ncount = 1.5\n}", "must be a whole number", "main.tf line 6"),
        ("size = 9223372036854775808", "`size` must be a whole number", "main.tf line 3"),
        ("}\ndata \"toy_peek\" \"a\" {\nname = \"\"", "Empty name", "main.tf line 5"),
    ];
    for (arguments, message, place) in cases {
        project.declare_box(arguments);
        let printed = project.expect(1, "validate");
        assert_contains(&printed, message);
        assert_contains(&printed, place);
    }

    project.declare_box("");
    assert_contains(&project.expect(1, "plan -var=directory="), "Empty directory");
    assert_contains(&project.expect(1, "plan -var=directory=main.tf"), "Cannot reach the box");

    project.apply();
    project.write("main.tf", "resource \"toy_box\" \"a\" {\n\n\nname = \"b\"\n}");
    let printed = project.expect(0, "plan");
    assert_contains(&printed, "Warning: The file keeps its name");
    assert_contains(&printed, "main.tf line 4");
}

fn a_panic_in_create_keeps_the_checkpointed_id(project: &Project) {
    project.declare_box("fault = \"panic\"");
    let printed = project.expect(1, "apply -auto-approve");
    assert_contains(&printed, "the box fell apart");
    assert_eq!(printed.matches("Error:").count(), 1, "{printed}");
    assert_tainted_with_id(project);
}

fn a_failed_update_stores_the_checkpoint_or_else_the_prior_state(project: &Project) {
    project.declare_box("content = \"one\"");
    project.apply();
    project.declare_box("content = \"two\"\nfault = \"error\"");
    assert_contains(&project.expect(1, "apply -auto-approve"), "The box jammed");
    assert_eq!(project.stored_box()["attributes"]["content"], "two");

    // With a directory in the file's place, every call fails before its checkpoint.
    fs::remove_file(project.path("boxes/a")).unwrap();
    fs::create_dir(project.path("boxes/a")).unwrap();
    project.declare_box("content = \"three\"");
    for command in ["apply -refresh=false", "apply -refresh-only", "destroy -refresh=false"] {
        assert_contains(&project.expect(1, &format!("{command} -auto-approve")), "Cannot reach the box");
        assert_eq!(project.stored_box()["attributes"]["content"], "two", "{command}");
    }
}

fn a_replace_note_reaches_the_create_plan_but_never_state(project: &Project) {
    for (content, outcome) in [("one", "1 added"), ("two", "1 changed"), ("two", "0 added, 0 changed")] {
        project.declare_box(&format!("protected = true\ncontent = \"{content}\""));
        assert_contains(&project.apply(), outcome);
        assert!(project.stored_box()["private"].is_null(), "{outcome}");
    }
    assert_contains(&project.expect(1, "plan -replace=toy_box.a"), "Cannot replace box a");
    assert_contains(&project.expect(1, "plan -destroy"), "Cannot destroy box a");

    project.declare_box("protected = false");
    project.apply();
    assert_contains(&project.expect(0, "apply -auto-approve -replace=toy_box.a"), "1 added, 0 changed, 1 destroyed");
}

/// A terminal sends SIGINT to the whole process group, and a CI runner SIGTERM.
fn an_interrupted_create_keeps_its_id(project: &Project) {
    project.declare_box("fault = \"hang\"");
    for signal in ["INT", "TERM"] {
        assert_contains(&interrupt_creates(project, 1, signal), "The box was interrupted");
        assert_tainted_with_id(project);
        project.expect(0, "destroy -auto-approve");
    }
}

/// HTTP/2 servers commonly stop at 200 streams.
fn hundreds_of_creates_run_at_once_and_all_keep_their_ids(project: &Project) {
    project.write("main.tf", "resource \"toy_box\" \"a\" {\ncount = 210\nname = count.index\nfault = \"hang\"\n}");
    interrupt_creates(project, 210, "INT");
    assert_eq!(project.state()["resources"][0]["instances"].as_array().unwrap().len(), 210);
}

/// Applies, signals the client's process group once `count` creates are under way, and returns its stderr.
fn interrupt_creates(project: &Project, count: usize, signal: &str) -> String {
    let mut command = project.command(&format!("apply -auto-approve -parallelism={count}"));
    let client = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let begun = || project.path("boxes").read_dir().map_or(0, Iterator::count);
    let all_begun = eventually(|| begun() == count);
    let kill = format!("kill -s {signal} -- -{}", client.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let printed = String::from_utf8_lossy(&client.wait_with_output().unwrap().stderr).into_owned();
    assert!(all_begun, "not all creates began:\n{printed}");
    printed
}

#[track_caller]
fn assert_tainted_with_id(project: &Project) {
    let stored = project.stored_box();
    assert_eq!(stored["attributes"]["id"], "a");
    assert_eq!(stored["status"], "tainted");
}
