//! The one endpoint: checks who is calling, picks the action, and wraps its outcome in the envelope.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use uuid::Uuid;

use super::account::{PROJECT, ZONES};
use super::call::{Call, Result, refusal, require};
use super::model::World;
use super::{account, disks, eips, firewalls, hosts, links, power, vpcs};
use crate::message::{Form, Incoming, JSON, Outgoing};
use crate::serve::Emulator;

const COMMON: &str = "Action PublicKey Signature Region Zone ProjectId";

pub struct Gateway {
    pub public_key: String,
    pub private_key: String,
    world: Mutex<World>,
}

fn parameters(forms: [Form; 2]) -> Call {
    Call(forms.iter().flat_map(Form::pairs).map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

fn envelope(call: &Call, outcome: Result) -> Value {
    let mut reply = outcome.unwrap_or_else(|refusal| json!({ "RetCode": refusal.code, "Message": refusal.message }));
    reply["RetCode"] = reply.get("RetCode").cloned().unwrap_or(0.into());
    reply["Action"] = format!("{}Response", call.get("Action").unwrap_or_default()).into();
    reply
}

impl Gateway {
    pub fn new(world: World) -> Self {
        let [public_key, private_key] = [(); 2].map(|()| Uuid::new_v4().simple().to_string());
        Self { public_key, private_key, world: Mutex::new(world) }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock();
        world.catch_up();
        world
    }

    pub fn operate(&self, action: &str, form: &str) -> Value {
        let head = format!("Action={action}&Region={}", ZONES[0].0);
        let call = parameters([&head, form].map(|text| Form::parse(text.as_bytes())));
        envelope(&call, self.dispatch(&call))
    }

    fn authenticate(&self, call: &Call) -> Result<()> {
        let signature = call.get("Signature").ok_or_else(|| refusal(170, "Missing Signature"))?;
        require(call.get("PublicKey") == Some(&self.public_key), 172, "User Not Exists")?;
        let signed = call.0.iter().filter(|(name, _)| *name != "Signature");
        let text = signed.map(|(name, value)| format!("{name}{value}")).collect::<String>() + &self.private_key;
        let expected = hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes()));
        require(signature == expected, 171, "Signature VerifyAC Error")
    }

    fn dispatch(&self, call: &Call) -> Result {
        let name = call.get("Action").ok_or_else(|| refusal(160, "Missing Action"))?;
        let global = [account::ACTIONS, links::ACTIONS].concat();
        let regional = [
            account::REGIONAL,
            hosts::ACTIONS,
            power::ACTIONS,
            disks::ACTIONS,
            vpcs::ACTIONS,
            firewalls::ACTIONS,
            eips::ACTIONS,
        ];
        let found = global.iter().chain(regional.into_iter().flatten()).find(|action| action.0 == name);
        let (_, known, perform) = found.ok_or_else(|| refusal(161, &format!("Action [{name}] not found")))?;
        for given in call.0.keys() {
            let shape: Vec<_> =
                given.split('.').map(|part| if part.parse::<u32>().is_ok() { "N" } else { part }).collect();
            let is_known = COMMON.split(' ').chain(known.split_whitespace()).any(|known| known == shape.join("."));
            require(is_known, 230, &format!("Params [{given}] not emulated by the lab"))?;
        }
        require(call.admits("ProjectId", PROJECT), 292, "Project not exists")?;
        if !global.iter().any(|action| action.0 == name) {
            let region = call.text("Region")?;
            let is_open = ZONES.iter().any(|&(known, zone)| known == region && call.admits("Zone", zone));
            require(is_open, 293, "No permission for this region or zone")?;
        }
        perform(&mut self.world(), call)
    }

    fn reply(request: &Incoming, answer: impl FnOnce(&Call) -> Result) -> Outgoing {
        let call = parameters([request.query(), Form::parse(&request.body)]);
        let reply = Outgoing::new(200, JSON, envelope(&call, answer(&call)).to_string());
        reply.with_header("x-ucloud-request-uuid", &Uuid::new_v4().to_string())
    }
}

impl Emulator for Gateway {
    const PART: &'static str = "ucloud";

    fn respond(&self, request: &Incoming) -> Outgoing {
        Self::reply(request, |call| {
            let is_json = request.header("content-type").is_some_and(|kind| kind.contains("json"));
            require(!is_json, 230, "JSON requests are not emulated by the lab")?;
            self.authenticate(call)?;
            self.dispatch(call)
        })
    }

    /// No `RetCode` is from 400 to 599, so the others stand for one.
    fn refuse(&self, request: &Incoming, status: u16, detail: &str) -> Outgoing {
        match status {
            400..600 => Outgoing::new(status, "text/plain", detail.to_owned()),
            code => Self::reply(request, |_| Err(refusal(code.into(), detail))),
        }
    }
}
