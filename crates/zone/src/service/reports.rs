//! Takes what hosts say of themselves, from HTTP or from the exchange.

use std::pin::pin;

use futures_util::StreamExt;
use glebe_core::Result;
use glebe_placement::{Capabilities, Resources, Value, check_key, key};

use super::Zone;
use super::host_index::host_id;
use crate::amqp::{Exchange, Message};
use crate::api::{Fault, LARGEST_BODY, Receipt, Reply, Report, Role, check_word};
use crate::store::{HostRow, Refusal, Traits, after, now};

const MOST_CAPABILITIES: usize = 64;
const MOST_WORDS: usize = 256;
const LONGEST_WORD: usize = 256;
/// How far from the zone's clock the time of a signed report may be.
const MOST_SKEW_SECONDS: u64 = 60;

/// A report's capabilities as the scheduler names them: each number has its service in front.
fn prefixed(report: &Report) -> Reply<Capabilities> {
    check_word("a host's name", &report.host)?;
    check_word("a service's name", &report.service)?;
    if report.capabilities.0.len() > MOST_CAPABILITIES {
        return Err(Fault::invalid(format!("a report has at most {MOST_CAPABILITIES} capabilities")));
    }
    let entry = |(key, value): (&String, &Value)| {
        let key = match value {
            Value::Number(_) => format!("{}_{key}", report.service),
            Value::Words(words) if words.len() <= MOST_WORDS && words.iter().all(|it| it.len() <= LONGEST_WORD) => {
                key.clone()
            }
            Value::Words(_) => {
                return Err(Fault::invalid(format!(
                    "a capability has at most {MOST_WORDS} words of {LONGEST_WORD} bytes"
                )));
            }
        };
        check_key(&key).map_err(|why| Fault::invalid(format!("each capability {why}, its service's name included")))?;
        Ok((key, value.clone()))
    };
    report.capabilities.0.iter().map(entry).collect::<Reply<_>>().map(Capabilities)
}

/// Stamps are pruned, so only this keeps a very old copy out.
fn check_time(host: &str, sent_at: i64) -> Reply<()> {
    if now().abs_diff(sent_at) <= MOST_SKEW_SECONDS * 1000 {
        return Ok(());
    }
    Err(Fault::invalid(format!("it is old, or the clock of `{host}` is off by more than {MOST_SKEW_SECONDS} s")))
}

impl Zone {
    pub async fn take_report(&self, report: &Report) -> Reply<Receipt> {
        let (capabilities, expires_at) = (prefixed(report)?, after(self.settings.report_life()));
        self.store.put_report(&report.host, &report.service, &capabilities, expires_at).await?;
        let amount = |key| match capabilities.get(key) {
            Some(Value::Number(number)) => Some(*number as u64),
            _ => None,
        };
        if let Some((cpus, memory)) = amount(key::CPU).zip(amount(key::MEMORY)) {
            let (id, name) = (host_id(None, &report.host), report.host.clone());
            let capabilities = Capabilities([(key::HOST.into(), Value::words([&name]))].into());
            let room = self.overcommitted(Resources { cpus, memory, disk: amount(key::DISK).unwrap_or_default() });
            let traits = Traits { name, cpus, memory, capabilities, ..Traits::default() };
            self.store.put_hosts(&[HostRow { pool: id.clone(), id, traits, room, expires_at }]).await?;
        }
        let is_on_a_site = self.sites.iter().any(|site| self.host_index.has(&host_id(Some(site.name()), &report.host)));
        Ok(Receipt { interval: self.settings.interval.as_secs_f64(), is_on_a_site })
    }

    /// Takes reports until the connection to the broker ends.
    pub(super) async fn listen(&self, exchange: &Exchange) -> Result<()> {
        let mut messages = pin!(exchange.listen().await?);
        tracing::info!("listening for reports on the exchange");
        while let Some(message) = messages.next().await {
            if let Err(fault) = self.take_message(message?).await {
                tracing::warn!(reason = fault.message, "a message on the exchange was dropped");
            }
        }
        Ok(())
    }

    async fn take_message(&self, Message { body, signature }: Message) -> Reply<()> {
        let signed = signature.filter(|signature| body.len() <= LARGEST_BODY && signature.fits(&body));
        let signed =
            signed.ok_or_else(|| Fault::invalid("it has no valid signature; its sender needs --token-file"))?;
        let token = self.recognise_signer(&signed.public_key).await?;
        if token.role < Role::Operator || token.project.is_some() {
            return Err(Fault::invalid(format!("the token `{}` is a reader's, or limited to a project", token.name)));
        }
        let report: Report =
            serde_json::from_slice(&body).map_err(|_| Fault::invalid("it is not the JSON of a report"))?;
        prefixed(&report)?;
        check_time(&report.host, signed.sent_at)?;
        match self.store.stamp_report(&report.host, &report.service, signed.sent_at).await {
            // Every replica hears it, and one takes it.
            Err(Refusal::Overtaken) if self.store.is_shared() => Ok(()),
            Err(Refusal::Overtaken) => Err(Fault::invalid("it is no newer than one that was taken already")),
            Err(refusal) => Err(refusal.into()),
            Ok(()) => self.take_report(&report).await.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signed_report_counts_only_around_its_time() {
        let times = [i64::MIN, now() - 90_000, now() - 5000, now() + 5000, now() + 90_000, i64::MAX];
        assert_eq!(times.map(|time| check_time("h", time).is_ok()), [false, false, true, true, false, false]);
    }
}
