//! Sends each run that was recorded on a real engine to the lab, and compares the replies.
//!
//! The lab's clock stands still. When a reply differs, the work that earlier requests began on that object goes on piece
//! by piece until it does not. So the lab must pass through every recorded state in the recorded order, whatever this
//! machine's load, and the time that it would have taken to get there must be within about a round of the engine's.

mod aliases;
mod compare;
mod exemptions;
mod models;
mod recording;
mod site;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use glebe_lab::ovirt::Behaviour;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::support::{Http, JSON, Lab, href, outcome, outside_folder};
use aliases::{Aliases, ids_in};
use compare::{Comparison, Outcome, Place};
use models::Model;
use recording::{Exchange, Recording, id};
use site::Site;

const ROUND: Duration = Duration::from_secs(10);

/// A request whose work may still be going on.
struct Command {
    correlation: String,
    second: f64,
    /// The recorded ids of the VMs, templates, loose disks and jobs that it is about.
    subjects: HashSet<String>,
}

struct Replay<'a> {
    lab: &'a Lab,
    http: Http,
    recording: &'a Recording,
    /// The engine's and the OVN provider's.
    models: &'a [Model; 2],
    aliases: Aliases,
    commands: Vec<Command>,
}

#[tokio::test]
#[ignore = "needs the sample data"]
async fn the_lab_answers_every_recorded_run_as_the_engine_did_with_samples() {
    let data = outside_folder("GLEBE_TEST_DATA");
    let files = std::fs::read_dir(data.join("data/ovirt-samples/ovirt-4.5.7-runs")).unwrap();
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.sort();
    assert!(files.len() >= 48, "some recordings are missing");
    let models = Arc::new(["ovirt", "ovn"].map(Model::read));
    let (mut complaints, mut excused) = (Vec::new(), HashSet::new());
    for file in files {
        // In a task of its own, a run that cannot even be set up does not hide the others.
        let ended = tokio::spawn(replay(Recording::read(&file), Arc::clone(&models))).await;
        let (found, needed) = ended.unwrap_or_else(|panic| (vec![format!("{}: {panic}", file.display())], Vec::new()));
        complaints.extend(found);
        excused.extend(needed);
    }
    let unneeded = exemptions::EXEMPTIONS.iter().filter(|exemption| !excused.contains(exemption.reason));
    complaints.extend(unneeded.map(|exemption| format!("no run needs the exemption: {}", exemption.reason)));
    assert!(complaints.is_empty(), "{} differences:\n{}", complaints.len(), complaints.join("\n"));
}

/// The differences in one run, and the exemptions that it needed.
async fn replay(recording: Recording, models: Arc<[Model; 2]>) -> (Vec<String>, Vec<&'static str>) {
    let lab = Lab::with_vms(0).await;
    let mut replay = Replay::begin(&lab, &recording, &models).await;
    let (mut complaints, mut excused) = (Vec::new(), Vec::new());
    for (index, exchange) in recording.exchanges.iter().enumerate() {
        let outcome = replay.play(exchange).await;
        let place = format!("{}:{} {} {}", recording.name, index + 1, exchange.method, exchange.path);
        complaints.extend(outcome.differences.iter().map(|difference| format!("{place}\n    {difference}")));
        excused.extend(outcome.excused);
    }
    (complaints, excused)
}

impl<'a> Replay<'a> {
    async fn begin(lab: &'a Lab, recording: &'a Recording, models: &'a [Model; 2]) -> Self {
        let aliases = Site { lab, recording, aliases: Aliases::default() }.build().await;
        lab.set_round(Some(ROUND));
        // What the recorder did to the engine and its hosts for these runs.
        match recording.name.as_str() {
            "start-crashes" => lab.set_behaviour("c", Behaviour::LaunchFails),
            "unplug-refused" => lab.set_behaviour("k", Behaviour::DiskUnplugFails),
            "fault-hibernating" => lab.act(&href(&lab.named("vms", "k")), "suspend"),
            _ => {}
        }
        let as_user = recording.name.starts_with("ordinary-user");
        let http = if as_user { lab.logged_in_as_user().await } else { lab.logged_in().await };
        Self { lab, http, recording, models, aliases, commands: Vec::new() }
    }

    async fn play(&mut self, exchange: &Exchange) -> Outcome {
        if exchange.by.is_some() && exchange.method == "GET" {
            return Outcome::default();
        }
        if let (Some(searched), Some(last)) = (exchange.path.split_once("correlation_id%3D"), self.commands.last_mut())
        {
            // Headers were not recorded, and Glebe asks only about its latest request.
            self.aliases.bind(searched.1, &last.correlation);
            last.subjects.insert(searched.1.to_owned());
        }
        let correlation = Uuid::new_v4().to_string();
        let is_read = exchange.method == "GET" || exchange.by.is_some();
        let (mut timing, mut nearest) = (None, None::<Outcome>);
        let (mut outcome, status) = loop {
            let (status, reply) = self.send(exchange, &correlation).await;
            let outcome = self.compare(exchange, status, &reply);
            // A write that took effect cannot be sent again.
            let Some(difference) = outcome.differences.first().filter(|_| is_read || status >= 400) else {
                break (outcome, status);
            };
            let subjects = ids_in(&difference.subject).chain(ids_in(&exchange.path));
            let about: Vec<_> = subjects.map(|id| self.recording.whole(id)).collect();
            let is_about = |command: &&Command| about.iter().any(|id| command.subjects.contains(*id));
            // The lock that refuses a write can be that of any command.
            let mut commands = self.commands.iter().filter(is_about).chain(self.commands.iter().filter(|_| !is_read));
            match commands.find_map(|command| Some((command.second, self.lab.hasten(&command.correlation)?))) {
                Some(hastened) => timing = Some(hastened),
                // The last state is seldom the one that was meant, so the complaint is about the nearest.
                None => break (nearest.unwrap_or(outcome), status),
            }
            if status == exchange.status {
                nearest = nearest.into_iter().chain([outcome]).min_by_key(|outcome| outcome.differences.len());
            }
        };
        if let Some((begun, length)) = timing.filter(|_| is_read && outcome.differences.is_empty()) {
            check_timing(exchange.second - begun, length, &mut outcome);
        }
        outcome.met.iter().for_each(|(recorded, in_lab)| self.aliases.bind(recorded, in_lab));
        if !is_read && status < 400 {
            let named = ids_in(&exchange.path).take(1).chain([id(&exchange.reply), id(&exchange.reply["job"])]);
            let subjects = named.map(|id| self.recording.whole(id).to_owned()).collect();
            self.commands.push(Command { correlation, second: exchange.second, subjects });
        }
        outcome
    }

    async fn send(&self, exchange: &Exchange, correlation: &str) -> (u16, Value) {
        if exchange.by.is_some() {
            return self.effect_on_provider(exchange);
        }
        let (method, path) = (exchange.method.parse::<Method>().unwrap(), self.aliases.text(&exchange.path));
        let mut request = if exchange.is_for_provider() {
            let url = format!("{}{path}", self.lab.access().neutron_url);
            self.http.client.request(method, url).header("x-auth-token", &self.http.token)
        } else {
            self.http.request(method, &path, JSON).header("correlation-id", correlation)
        };
        if matches!(exchange.method.as_str(), "POST" | "PUT") {
            request = request.body(self.aliases.value(&exchange.request).to_string());
        }
        // The provider ends a reply by dropping the connection, which the usual reader takes for a failure.
        let (status, text) = if exchange.is_for_provider() {
            crate::ovn::outcome(request).await.unwrap()
        } else {
            outcome(request).await.unwrap()
        };
        (status, serde_json::from_str(&text).unwrap_or_else(|_| (!text.is_empty()).then_some(text).into()))
    }

    /// The lab's engine must do by itself what the real one asked of the provider, so this only looks at the result.
    fn effect_on_provider(&self, exchange: &Exchange) -> (u16, Value) {
        let (collection, recorded) = (exchange.segments()[1], exchange.entities()[0]);
        let is_it = |found: &&Value| match exchange.method.as_str() {
            "POST" => found["name"] == recorded["name"],
            _ => id(found) == self.aliases.text(id(recorded)),
        };
        let all = self.lab.ovn("GET", &format!("/{collection}"), Value::Null);
        (exchange.status, json!({collection.trim_end_matches('s'): all.as_array().unwrap().iter().find(is_it)}))
    }

    fn compare(&self, exchange: &Exchange, status: u16, reply: &Value) -> Outcome {
        let model = &self.models[usize::from(exchange.is_for_provider())];
        let comparison = Comparison { model, recording: self.recording, aliases: &self.aliases };
        let whole = |status: u16, reply: &Value| {
            let is_page = reply.as_str().is_some_and(|text| text.starts_with("<html>"));
            json!({"status": status, "body": if is_page { &Value::Bool(true) } else { reply }})
        };
        let mut outcome = Outcome::default();
        if status >= 300 || exchange.status != status {
            let place = Place { path: "reply".to_owned(), subject: "", described: json!("json") };
            let found = whole(status, if status < 300 { &Value::Null } else { reply });
            let recorded = whole(exchange.status, if exchange.status < 300 { &Value::Null } else { &exchange.reply });
            comparison.compare(&place, &recorded, &found, &mut outcome);
        } else {
            let described = model.reply(exchange);
            let place = Place { path: described.as_str().unwrap().to_owned(), subject: "", described };
            comparison.compare(&place, &exchange.reply, reply, &mut outcome);
        }
        outcome
    }
}

/// Where in its round the real engine was is unknown, so the two may be a round apart, and a little more since it
/// shared its machine.
fn check_timing(recorded: f64, length: Duration, outcome: &mut Outcome) {
    if (recorded - length.as_secs_f64()).abs() > 1.2 * ROUND.as_secs_f64() {
        outcome.differences.push(compare::Difference {
            path: "the seconds since the command".to_owned(),
            subject: "this state".to_owned(),
            recorded: recorded.round().into(),
            found: length.as_secs_f64().into(),
        });
    }
}
