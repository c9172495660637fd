//! Injected faults, and what the journal says of them.

use std::time::{Duration, Instant};

use glebe_lab::{Effect, Fault};
use reqwest::Method;

use crate::support::{Http, JSON, Lab, outcome};

async fn shut_down(lab: &Lab, http: &Http) -> Option<(u16, String)> {
    outcome(http.request(Method::POST, &format!("{}/shutdown", lab.vm), JSON).body("{}")).await
}

#[tokio::test]
async fn a_fault_strikes_before_or_after_the_effect() {
    let error = r#"{"fault":{"detail":"[Busy.]","reason":"Operation Failed"},"status":"failed"}"#;
    let page = "<html><head><title>Error</title></head><body>Bad Gateway</body></html>";
    let cases = [
        (Fault::error(409, "Busy."), Some((409, error)), 409, "up"),
        (Fault::new(Effect::ErrorPage(502)), Some((502, page)), 502, "up"),
        (Fault::new(Effect::DropRequest), None, 0, "up"),
        (Fault::new(Effect::DropReply), None, 200, "powering_down"),
        (Fault::strip(&["id", "href", "vm"]), Some((200, r#"{"job":{},"status":"complete"}"#)), 200, "powering_down"),
    ];
    for (fault, reply, journalled, status) in cases {
        let lab = Lab::start().await;
        let http = lab.logged_in().await;
        lab.journal().clear();
        let handle = lab.faults().add(fault.clone());
        let expected = reply.map(|(status, body)| (status, body.to_owned()));
        assert_eq!((shut_down(&lab, &http).await, handle.fired()), (expected, true), "{fault:?}");
        assert_eq!(lab.get(&lab.vm)["status"], status, "{fault:?}");
        assert_eq!(lab.journal().requests().iter().map(|request| request.status).collect::<Vec<_>>(), [journalled]);
    }
}

#[tokio::test]
async fn a_fault_matches_skips_and_runs_out() {
    let lab = Lab::start().await;
    let http = lab.logged_in().await;
    let other_method = lab.faults().add(Fault::error(500, "").method("PUT"));
    lab.faults().add(Fault::error(503, "").path("hosts?max").skip(1).times(2));
    let mut statuses = Vec::new();
    for path in ["/hosts?max=1", "/hosts", "/hosts?max=1", "/hosts?max=1", "/hosts?max=1"] {
        statuses.push(http.get(path).await.unwrap().0);
    }
    assert_eq!((statuses, other_method.fired()), (vec![200, 200, 503, 503, 200], false));
}

#[tokio::test]
async fn a_delay_combines_with_another_fault() {
    let lab = Lab::start().await;
    let (http, delay) = (lab.logged_in().await, Duration::from_millis(50));
    lab.faults().add(Fault::error(503, ""));
    lab.faults().add(Fault::new(Effect::Delay(delay)));
    let started = Instant::now();
    assert_eq!(http.get("").await.unwrap().0, 503);
    assert!(started.elapsed() >= delay);
}

#[tokio::test]
async fn a_held_reply_comes_after_its_effect() {
    let lab = Lab::start().await;
    let http = lab.logged_in().await;
    let hold = lab.faults().add(Fault::new(Effect::Hold));
    let mut reply = std::pin::pin!(shut_down(&lab, &http));
    tokio::select! {
        reply = &mut reply => panic!("not held: {reply:?}"),
        () = hold.held() => assert_eq!(lab.get(&lab.vm)["status"], "powering_down"),
    }
    hold.release();
    assert_eq!(reply.await.unwrap().0, 200);
}

#[tokio::test]
async fn an_outage_closes_every_connection_until_cleared() {
    let lab = Lab::start().await;
    let (waiting, other) = (lab.logged_in().await, lab.logged_in().await);
    let hold = lab.faults().add(Fault::new(Effect::Hold));
    lab.faults().add(Fault::new(Effect::Outage(None)));
    let outage = async {
        hold.held().await;
        (other.get("").await, other.get("").await)
    };
    assert_eq!(tokio::join!(waiting.get(""), outage), (None, (None, None)));
    lab.faults().clear();
    assert_eq!(other.get("").await.unwrap().0, 200);
}
