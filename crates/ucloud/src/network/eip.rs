//! A public address, and its binding to a host.

use async_trait::async_trait;
use glebe_core::text::capitalised;
use glebe_core::{Error, Impact, Result};
use glebe_reconcile::Argument;
use glebe_vm::{ChargeType, Keyword};
use serde::{Deserialize, Serialize};

use super::{Failure, Heading, Labels, Network, Object, Outcome, Step, Write, fixed, terms};
use crate::api::operations::{
    allocate_eip, bind_eip, list_eips, relabel_eip, release_eip, set_eip_bandwidth, set_eip_pay_mode, unbind_eip,
};
use crate::api::types as wire;
use crate::convert::needed;
use crate::marks::Stamp;

/// An EIP. Its words are in lower case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Eip {
    /// Its id and labels.
    pub heading: Heading,
    /// The address.
    pub address: String,
    /// `bgp` or `international`.
    pub internet_type: String,
    /// In Mbit/s.
    pub bandwidth: u64,
    /// Whether `bandwidth` or `traffic` is paid for.
    pub charge_mode: String,
    /// How it is paid for.
    pub charge_type: String,
    /// What it is bound to, or nothing.
    pub resource_id: String,
    resource_type: String,
}

/// What a user asks of one.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `Eip`")]
pub struct EipSpec {
    pub labels: Labels,
    pub internet_type: Option<String>,
    pub bandwidth: Option<u64>,
    pub charge_mode: Option<String>,
    pub charge_type: Option<ChargeType>,
    /// How many months or years are paid in advance.
    pub duration: Option<u32>,
    pub resource_id: Option<String>,
}

impl Eip {
    fn of(mut eip: wire::Eip) -> Result<Self> {
        let (line, resource) = (needed(eip.eip_addr.pop(), "EIPAddr")?, eip.resource.unwrap_or_default());
        let word = |text: Option<String>, name| needed(text, name).map(|text| text.to_lowercase());
        Ok(Self {
            heading: Heading::new(needed(eip.eip_id, "EIPId")?, [eip.name, eip.tag, eip.remark]),
            address: needed(line.ip, "IP")?,
            internet_type: word(line.operator_name, "OperatorName")?,
            bandwidth: needed(eip.bandwidth, "Bandwidth")?,
            charge_mode: word(eip.pay_mode, "PayMode")?,
            charge_type: word(eip.charge_type, "ChargeType")?,
            resource_id: resource.resource_id.unwrap_or_default(),
            resource_type: resource.resource_type.unwrap_or_default(),
        })
    }

    fn unbinding(&self) -> Option<Step> {
        let Self { heading, address, resource_id, resource_type, .. } = self;
        let (write, sentence) =
            (unbind_eip(&heading.id, resource_type, resource_id), format!("unbind {address} from {resource_id}"));
        (!resource_id.is_empty()).then(|| Step::new("resource_id".of(resource_id), Impact::Disruptive, write, sentence))
    }
}

#[async_trait]
impl Object for Eip {
    type Spec = EipSpec;
    const KIND: &'static str = "EIP";

    fn heading(&self) -> &Heading {
        &self.heading
    }

    async fn list(network: Network<'_>, id: Option<&str>) -> Result<Vec<Self>> {
        network.read(list_eips(&Vec::from_iter(id.map(str::to_owned))), Self::of).await
    }

    fn is_meant(&self, spec: &EipSpec) -> bool {
        self.heading.is_called(&spec.labels)
    }

    /// A binding that must fail would leave an address that is paid for and serves nothing.
    async fn check_new(network: Network<'_>, spec: &EipSpec, _: &[String]) -> Outcome<()> {
        match spec.resource_id.as_ref().filter(|id| !id.is_empty()) {
            Some(id) if network.cloud.find_host(network.run, id).await?.is_none() => Err(Failure::at(
                "resource_id",
                format!("there is no VM with id `{id}`"),
                "Give the id of one in this region.",
            )),
            _ => Ok(()),
        }
    }

    async fn make(network: Network<'_>, spec: &EipSpec) -> Result<String> {
        // Not before now, since the same run may have unbound the other.
        let holds_host =
            |other: &Self| !other.resource_id.is_empty() && spec.resource_id.as_ref() == Some(&other.resource_id);
        if let Some(Self { address, resource_id, .. }) = Self::list(network, None).await?.into_iter().find(holds_host) {
            return Err(Error::refused(format!("{resource_id} has the EIP {address} already"))
                .with_hint("Unbind that one first."));
        }
        let (name, line) =
            (spec.labels.name.as_deref().unwrap_or_default(), spec.internet_type.as_deref().unwrap_or_default());
        let mode = capitalised(spec.charge_mode.as_deref().unwrap_or("bandwidth"));
        let terms = terms(spec.charge_type.unwrap_or(ChargeType::Dynamic), spec.duration);
        let stamp = Stamp::new(None, network.run).tag();
        let request = allocate_eip(name, &stamp, &capitalised(line), spec.bandwidth.unwrap_or(1), &mode, &terms);
        network.buy::<Self, _>(spec, request, |mut made| made.eip_set.pop()?.eip_id).await
    }

    fn steps(&self, spec: &EipSpec) -> Outcome<Vec<Step>> {
        fixed("internet_type", &self.internet_type, spec.internet_type.as_ref())?;
        fixed("charge_type", self.charge_type.as_str(), spec.charge_type.map(Keyword::word))?;
        let (id, bandwidth, mut edits) = (&self.heading.id, spec.bandwidth.unwrap_or(self.bandwidth), Vec::new());
        if let Some(mode) = spec.charge_mode.as_ref().filter(|mode| **mode != self.charge_mode) {
            let sentence = format!("charge_mode from `{}` to `{mode}`, at {bandwidth} Mbit/s", self.charge_mode);
            edits.push(Step::live("charge_mode", set_eip_pay_mode(id, &capitalised(mode), bandwidth), sentence));
        } else if bandwidth != self.bandwidth {
            let sentence = format!("bandwidth from {} to {bandwidth} Mbit/s", self.bandwidth);
            edits.push(Step::live("bandwidth", set_eip_bandwidth(id, bandwidth), sentence));
        }
        if let Some(host) = spec.resource_id.as_ref().filter(|host| **host != self.resource_id) {
            edits.extend(self.unbinding());
            let binding =
                Step::live("resource_id".of(host), bind_eip(id, host), format!("bind {} to {host}", self.address));
            edits.extend((!host.is_empty()).then_some(binding));
        }
        edits.extend(self.heading.edit(&spec.labels, relabel_eip)?);
        Ok(edits)
    }

    async fn removal(&self, network: Network<'_>) -> Outcome<Write> {
        if let Some(unbinding) = self.unbinding() {
            network.write(&self.heading.id, &unbinding.action, |now: &Self| now.resource_id.is_empty()).await?;
        }
        Ok(release_eip(&self.heading.id))
    }
}
