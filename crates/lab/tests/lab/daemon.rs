//! A lab's folder and control endpoint, with the server inside the test's own process.

use std::fs;
use std::path::Path;

use glebe_lab::Fault;
use glebe_lab::daemon::{self, Contents, Control, Error, Folder};
use glebe_lab::ovirt::Options;
use reqwest::{Certificate, Client};
use serde_json::Value;
use tokio::task::JoinHandle;

use crate::support::outcome;

fn engine_only() -> Contents {
    Contents { ovirt: Some(Options::default()), ..Contents::default() }
}

async fn serve(folder: &Folder) -> JoinHandle<Result<(), Error>> {
    let (mut ready, announce) = std::io::pipe().unwrap();
    let folder = folder.clone();
    let server = tokio::spawn(async move { daemon::serve(&folder, engine_only(), announce).await });
    tokio::task::spawn_blocking(move || std::io::Read::read_exact(&mut ready, &mut [0; 6])).await.unwrap().unwrap();
    server
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[tokio::test]
async fn a_lab_is_found_controlled_and_removed_through_its_folder() {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::new(&parent.path().join("it's \"a\" lab")).unwrap();
    let server = serve(&folder).await;
    assert!(matches!(daemon::serve(&folder, engine_only(), Vec::new()).await, Err(Error::AlreadyUp(_))));

    let config: toml_edit::DocumentMut = fs::read_to_string(folder.config_file()).unwrap().parse().unwrap();
    let setting = |name: &str| config["profiles"]["ovirt"][name].as_str().unwrap();
    let summary = read_json(&folder.path().join("lab.json"));
    assert_eq!(
        [&summary["ovirt"]["ca_file"], &summary["ovn"]["ca_file"]],
        [setting("ca_file"), setting("ca_file")].each_ref()
    );
    assert_eq!(summary["ovirt"]["user"]["username"], "user@internal");
    assert!(summary["ovn"]["authentication_url"].as_str().unwrap().ends_with("/v2.0"));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder.config_file().metadata().unwrap()) & 0o777, 0o600);

    let ca = Certificate::from_pem(&fs::read(setting("ca_file")).unwrap()).unwrap();
    let client = Client::builder().no_proxy().tls_certs_only([ca]).build().unwrap();
    let control = Control::of(&folder).unwrap();
    control.add_fault(&Fault::error(503, "").skip(1)).await.unwrap();
    for _ in 0..2 {
        outcome(client.get(setting("url")).basic_auth(setting("username"), Some(setting("password")))).await.unwrap();
    }
    let statuses: Vec<_> = control.requests(true).await.unwrap().iter().map(|request| request.status).collect();
    assert_eq!((statuses, control.requests(false).await.unwrap()), (vec![200, 503], vec![]));

    let port = &read_json(&folder.path().join("control.json"))["port"];
    assert_eq!(outcome(client.post(format!("http://127.0.0.1:{port}/shutdown"))).await.unwrap().0, 401);
    assert!(daemon::down(&folder).await.unwrap());
    server.await.unwrap().unwrap();
    assert!(!folder.path().exists() && !daemon::down(&folder).await.unwrap());
}

#[tokio::test]
async fn a_dead_lab_is_replaced_and_other_files_are_left_alone() {
    let place = tempfile::tempdir().unwrap();
    let folder = Folder::new(place.path()).unwrap();
    fs::write(folder.config_file(), "mine").unwrap();
    assert!(matches!(daemon::serve(&folder, engine_only(), Vec::new()).await, Err(Error::ForeignFile(_))));
    assert!(!daemon::down(&folder).await.unwrap());
    fs::rename(folder.config_file(), place.path().join("notes")).unwrap();

    let killed = serve(&folder).await;
    killed.abort();
    assert!(killed.await.is_err());
    // A child that another test has forked but not yet executed shares the lock for a moment.
    while folder.check_up().is_ok() {
        tokio::task::yield_now().await;
    }
    let _server = serve(&folder).await;
    assert!(daemon::down(&folder).await.unwrap());
    let left: Vec<_> = fs::read_dir(place.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["notes"]);
}

#[tokio::test]
async fn a_lab_ends_when_its_folder_is_deleted() {
    let place = tempfile::tempdir().unwrap();
    let server = serve(&Folder::new(place.path()).unwrap()).await;
    drop(place);
    assert!(server.await.unwrap().is_ok());
}
