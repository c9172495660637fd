//! Runs that are refused, fail or are interrupted: what the user sees, and what state is left.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::project::{Project, assert_contains, wait_until};

crate::on_both_clients!(
    diagnostics_point_at_the_source_line,
    a_panic_in_create_keeps_the_checkpointed_id,
    a_failed_update_stores_the_checkpoint_or_else_the_prior_state,
    a_replace_note_reaches_the_create_plan_but_never_state,
    an_interrupted_create_keeps_its_id,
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
        let mut command = project.command("apply -auto-approve");
        let client = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the create has begun", || project.path("boxes/a").exists());
        let kill = format!("kill -s {signal} -- -{}", client.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());

        let output = client.wait_with_output().unwrap();
        assert_contains(&String::from_utf8_lossy(&output.stderr), "The box was interrupted");
        assert_tainted_with_id(project);
        project.expect(0, "destroy -auto-approve");
    }
}

#[track_caller]
fn assert_tainted_with_id(project: &Project) {
    let stored = project.stored_box();
    assert_eq!(stored["attributes"]["id"], "a");
    assert_eq!(stored["status"], "tainted");
}
