//! Running scripts: their input, output, environment and end.

use futures_util::future::join_all;
use glebe_core::ErrorKind;
use glebe_ssh::{MAX_OUTPUT, Output, Session};

use crate::support::{Sshd, assert_error, bulk, eventually, printed};

async fn connected(config: &str) -> (Sshd, Session) {
    let sshd = Sshd::start(config).await;
    let target = sshd.target();
    // Spawning proves that the future is `Send`.
    let session = tokio::spawn(async move { Session::connect(&target).await }).await.unwrap().unwrap();
    (sshd, session)
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_script_gets_its_input_and_gives_both_outputs_and_its_status() {
    let (sshd, session) = connected("").await;
    let run = tokio::spawn(async move { session.run("tr a-z A-Z; printf oops >&2; exit 3", b"one\ntwo").await });
    let expected = Output { status: 3, stdout: b"ONE\nTWO".into(), stderr: b"oops".into() };
    assert_eq!(run.await.unwrap().unwrap(), expected);
    assert_eq!(sshd.logged("Starting session"), 1);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn scripts_arrive_as_written() {
    let (_sshd, session) = connected("").await;
    let long = format!("# {}\necho end", "x".repeat(200_000));
    let cases = [
        ("empty", "", ""),
        ("quotes", r#"printf '%s\n' "it's" '"$HOME"' \\ '!*'"#, "it's\n\"$HOME\"\n\\\n!*"),
        ("here document", "cat <<'END'\n\t a\\\n\n$b\nEND\necho \\\n  c", "\t a\\\n\n$b\nc"),
        ("not ASCII", "echo 'Łódź ā 交换机'", "Łódź ā 交换机"),
        ("no arguments", "set -u; echo $#", "0"),
        ("marker in the output", "echo glebe-is-ready", "glebe-is-ready"),
        ("longer than an argument may be", &long, "end"),
    ];
    for (case, script, expected) in cases {
        assert_eq!(printed(&session, script).await, expected, "{case}");
    }
    assert_error(&session.run("echo \0", b"").await.unwrap_err(), ErrorKind::Invalid, &["NUL"]);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_script_ends_as_under_sh() {
    let (_sshd, session) = connected("").await;
    let cases = [("false", 1), ("set -e\nfalse\ntrue", 1), ("no-such-command", 127), ("if", 2), ("kill -9 $$", 137)];
    for (script, status) in cases {
        assert_eq!(session.run(script, b"").await.unwrap().status, status, "{script}");
    }
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_script_is_not_in_any_arguments() {
    let (_sshd, session) = connected("").await;
    let arguments = printed(&session, "tr '\\0' ' ' </proc/$$/cmdline # s3cret").await;
    assert!(arguments.starts_with("sh -c") && !arguments.contains("s3cret"), "{arguments}");
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn the_path_is_extended_at_its_end() {
    let (sshd, session) = connected("SetEnv HOME=/nonexistent PATH=/first:/bin:/usr/bin").await;
    let path = printed(&session, "sh -c 'echo $PATH'").await;
    assert_eq!(path, "/first:/bin:/usr/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    assert!(printed(&session, "echo $SSH_CONNECTION").await.ends_with(&format!(" 127.0.0.1 {}", sshd.port)));
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn what_the_login_prints_is_not_the_scripts() {
    let config = r#"ForceCommand echo Welcome; printf warning >&2; eval "$SSH_ORIGINAL_COMMAND""#;
    let (_sshd, session) = connected(config).await;
    assert_eq!(printed(&session, "echo mine").await, "mine");
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn much_input_flows_back_or_is_left_unread() {
    let (_sshd, session) = connected("").await;
    let input = bulk();
    assert!(session.run("cat", &input).await.unwrap().stdout == input);
    assert_eq!(session.run("exit 4", &input).await.unwrap().status, 4);
    assert_eq!(printed(&session, "echo alive").await, "alive");
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn endless_output_is_cut_off() {
    let (sshd, session) = connected("").await;
    let error = session.run(&format!("head -c {} /dev/zero", 2 * MAX_OUTPUT), b"").await.unwrap_err();
    assert_error(&error, ErrorKind::Failed, &[&sshd.named(), "more than 64 MiB"]);
    assert_eq!(printed(&session, "echo alive").await, "alive");
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn scripts_run_side_by_side() {
    let (sshd, session) = connected("").await;
    let pipe = sshd.path("pipe").display().to_string();
    printed(&session, &format!("mkfifo {pipe}")).await;
    let scripts = [format!("cat {pipe}"), format!("echo met >{pipe}")];
    assert_eq!(join_all(scripts.iter().map(|script| printed(&session, script))).await, ["met", ""]);
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn dropping_a_run_closes_its_channel() {
    let (sshd, session) = connected("").await;
    let script =
        format!("cd {}; trap '' PIPE; : >began; while echo; do sleep 0.01; done; : >ended", sshd.path("").display());
    tokio::select! {
        result = session.run(&script, b"") => panic!("{result:?}"),
        () = eventually("the script begins", || sshd.path("began").exists()) => {}
    }
    eventually("the script finds its output closed", || sshd.path("ended").exists()).await;
    assert_eq!(printed(&session, "echo alive").await, "alive");
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn runs_dropped_at_once_use_up_no_sessions() {
    let (_sshd, session) = connected("MaxSessions 4").await;
    for _ in 0..8 {
        assert!(futures_util::FutureExt::now_or_never(session.run("true", b"")).is_none());
        assert_eq!(printed(&session, "echo alive").await, "alive");
    }
}

#[tokio::test]
#[ignore = "needs sshd"]
async fn a_server_out_of_sessions_is_busy() {
    let (_sshd, session) = connected("MaxSessions 0").await;
    assert_error(&session.run("true", b"").await.unwrap_err(), ErrorKind::Busy, &["MaxSessions"]);
}

#[tokio::test]
#[ignore = "needs root and sshd"]
async fn a_login_without_a_shell_is_refused_as_root() {
    let sshd = Sshd::with_users("").await;
    let session = Session::connect(&sshd.target_as("locked")).await.unwrap();
    let error = session.run("true", b"").await.unwrap_err();
    assert_error(&error, ErrorKind::Refused, &["cannot start `sh`", "`locked`", "not available"]);
}
