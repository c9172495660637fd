//! Where a bucket's keys and region come from. Every service that is asked for them is the test's own.

use glebe_history::{History, Location};

use super::server::Server;
use super::{bucket, open};

fn with(server: &Server, variables: &str) -> Location {
    let variables = format!("AWS_METADATA_ENDPOINT=URL {variables}").replace("URL/", &format!("{}/", server.url));
    let variables = variables.replace("=URL", &format!("={}", server.url));
    bucket(&server.url, &variables.split(' ').filter_map(|pair| pair.split_once('=')).collect::<Vec<_>>())
}

#[tokio::test]
async fn each_usual_source_signs_the_requests() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "proof").unwrap();
    let keys = "AWS_ACCESS_KEY_ID=KEY\r AWS_SECRET_ACCESS_KEY=s3cret AWS_SESSION_TOKEN=of-KEY";
    let web = "AWS_WEB_IDENTITY_TOKEN_FILE=PROOF AWS_ROLE_ARN=role AWS_ENDPOINT_URL_STS=URL/sts";
    let container = "AWS_CONTAINER_CREDENTIALS_FULL_URI=URL/container AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=PROOF";
    let cases = [
        (format!("{keys} {web} AWS_DEFAULT_REGION=north"), "KEY", "north"),
        (format!("{web} {container} AWS_DEFAULT_REGION=north AWS_REGION=south"), "WEB", "south"),
        (format!("{container} AWS_DEFAULT_REGION=north AWS_REGION="), "CONTAINER", "north"),
        ("AWS_ACCESS_KEY_ID= AWS_ENDPOINT_URL_S3=http://127.0.0.1:1".into(), "INSTANCE", "us-east-1"),
    ];
    for (variables, id, region) in cases {
        let server = Server::start().await;
        open(&with(&server, &variables.replace("PROOF", file.path().to_str().unwrap()))).keys().await.unwrap();
        let words = [format!("Credential={id}/"), format!("/{region}/s3/"), format!(r#"security-token": "of-{id}""#)];
        assert!(server.has_seen(&words.each_ref().map(String::as_str)), "{:?}", server.contents.lock().requests);
        assert_eq!(server.has_seen(&["proof"]), ["WEB", "CONTAINER"].contains(&id), "{id}");
    }
}

#[tokio::test]
async fn a_source_that_fails_is_named_and_does_not_read_as_an_empty_bucket() {
    let (server, file) = (Server::start().await, tempfile::NamedTempFile::new().unwrap());
    for (path, words) in [("nothing", "404"), ("garbled", "a character that cannot be sent")] {
        let variables = format!(
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=URL/{path} AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE={}",
            file.path().display()
        );
        let error = open(&with(&server, &variables)).delete("a").await.unwrap_err().chain();
        assert!(error.contains("no role gives credentials") && error.contains(words), "{error}");
    }
}

#[tokio::test]
async fn variables_that_cannot_work_are_named() {
    let server = Server::start().await;
    let cases = [
        ("AWS_SECRET_ACCESS_KEY=s3cret", "both, or neither"),
        ("AWS_EC2_METADATA_DISABLED=true", "needs keys or a role"),
        ("AWS_SESSION_TOKEN=s3cret\ns3cret", "cannot be sent"),
        ("AWS_DEFAULT_REGION=süd", "cannot be sent"),
        ("AWS_ENDPOINT_URL_STS=http://sts.invalid", "AWS_ENDPOINT_URL_STS is plain HTTP"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI=s3cret", "must be an address"),
        ("AWS_VIRTUAL_HOSTED_STYLE_REQUEST=true", "a host's name"),
        ("AWS_VIRTUAL_HOSTED_STYLE_REQUEST=perhaps", "as boolean"),
    ];
    for (variable, words) in cases {
        let opened = History::open(&with(&server, variable), "zone", std::time::Duration::from_secs(60));
        let error = opened.err().unwrap().chain();
        assert!(error.contains(words) && !error.contains("s3cret"), "{error}");
    }
}
