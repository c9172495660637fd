//! Carries reports through a fan-out exchange, so that a host needs no zone's address and every replica hears it.
//!
//! Invariant: no error quotes the broker's URL, which holds a password.

use std::time::Duration;

use futures_util::{Stream, StreamExt};
use glebe_core::{Error, ErrorKind, ExposeSecret, Result, SecretString};
use lapin::options::{
    BasicAckOptions, BasicConsumeOptions, BasicPublishOptions, BasicQosOptions, ConfirmSelectOptions,
    ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions,
};
use lapin::protocol::{AMQPErrorKind, AMQPSoftError};
use lapin::types::{AMQPValue, FieldTable};
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties, ExchangeKind};

use crate::api::{Report, check_word};
use crate::service::is_well_formed;
use crate::signing::{Signature, Signer};
use crate::store::now;

const PATIENCE: Duration = Duration::from_secs(10);
const REPLY_SUCCESS: u16 = 200;
const KEY_HEADER: &str = "glebe-key";
const TIME_HEADER: &str = "glebe-time";
const SIGNATURE_HEADER: &str = "glebe-signature";
/// A zone holds so many messages at a time, and the broker so many more for it. Then the oldest go.
const PREFETCHED: u16 = 32;
const QUEUED: i32 = 10_000;

/// What was published, by anybody.
pub(crate) struct Message {
    pub body: Vec<u8>,
    pub signature: Option<Signature>,
}

/// A token, as what signs reports.
pub struct Reporter(Signer);

impl Reporter {
    /// Fails if `secret` cannot be a zone's token.
    pub fn new(secret: &str) -> Result<Self> {
        if !is_well_formed(secret.trim()) {
            return Err(Error::invalid("it holds no token of a zone"));
        }
        Signer::of_token(secret.trim()).map(Self)
    }
}

fn headers(Signature { public_key, sent_at, signature }: Signature) -> FieldTable {
    let mut table = FieldTable::default();
    for (name, text) in [(KEY_HEADER, public_key), (TIME_HEADER, sent_at.to_string()), (SIGNATURE_HEADER, signature)] {
        table.insert(name.into(), AMQPValue::LongString(text.into()));
    }
    table
}

fn signature_in(properties: &BasicProperties) -> Option<Signature> {
    let text = |name: &str| Some(properties.headers().as_ref()?.inner().get(name)?.as_long_string()?.to_string());
    let sent_at = text(TIME_HEADER)?.parse().ok()?;
    Some(Signature { public_key: text(KEY_HEADER)?, sent_at, signature: text(SIGNATURE_HEADER)? })
}

fn is_not_found(error: &lapin::Error) -> bool {
    let missing = AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND);
    matches!(error.kind(), lapin::ErrorKind::ProtocolError(said) if *said.kind() == missing)
}

/// One exchange of one broker.
#[derive(Clone)]
pub struct Exchange {
    uri: AMQPUri,
    name: String,
}

impl Exchange {
    /// The exchange `name` at `url`. Beyond loopback that must be `amqps`, unless `allow_plain`.
    pub fn new(url: &SecretString, name: &str, allow_plain: bool) -> Result<Self> {
        check_word("the exchange's name", name)?;
        let uri: AMQPUri = url.expose_secret().trim().parse().map_err(|_| {
            Error::invalid("the AMQP URL cannot be read")
                .with_hint("It should look like amqps://user:password@host/vhost.")
        })?;
        if uri.scheme == AMQPScheme::AMQP && !allow_plain && !glebe_http::is_loopback(Some(&uri.authority.host)) {
            return Err(Error::invalid("the AMQP URL would send its password in the clear")
                .with_hint("Use amqps://, or pass --allow-plain-amqp."));
        }
        Ok(Self { uri, name: name.into() })
    }

    /// Sends a report, and fails unless the broker has handed it to at least one zone. It needs only the right to write.
    pub async fn publish(&self, report: &Report, reporter: &Reporter) -> Result<()> {
        let body =
            serde_json::to_vec(report).map_err(|error| Error::invalid("cannot write the report").caused_by(error))?;
        let send = async {
            let (connection, channel) = self.open().await?;
            channel.confirm_select(ConfirmSelectOptions::default()).await?;
            let options = BasicPublishOptions { mandatory: true, ..BasicPublishOptions::default() };
            let properties = BasicProperties::default().with_content_type("application/json".into());
            let properties = properties.with_headers(headers(reporter.0.sign(now(), &body)));
            let sent = channel.basic_publish(self.name.as_str().into(), "".into(), options, &body, properties).await?;
            let confirmation = sent.await;
            connection.close(REPLY_SUCCESS, "done".into()).await.ok();
            match confirmation {
                // The first zone to listen makes the exchange.
                Err(error) if is_not_found(&error) => Ok(None),
                other => other.map(Some),
            }
        };
        match self.patiently(send).await? {
            Some(Confirmation::Ack(None)) => Ok(()),
            _ => Err(Error::new(ErrorKind::Unreachable, format!("no zone listens on the exchange `{}`", self.name))
                .with_hint("Start the zone with the same broker and --amqp-exchange.")),
        }
    }

    /// What is published from now on, until the connection breaks.
    pub(crate) async fn listen(&self) -> Result<impl Stream<Item = Result<Message>>> {
        let subscribe = async {
            let (connection, channel) = self.open().await?;
            let durable = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
            let (name, mut limits) = (self.name.as_str().into(), FieldTable::default());
            channel.exchange_declare(name, ExchangeKind::Fanout, durable, FieldTable::default()).await?;
            limits.insert("x-max-length".into(), AMQPValue::LongInt(QUEUED));
            let own = QueueDeclareOptions { exclusive: true, auto_delete: true, ..QueueDeclareOptions::default() };
            let queue = channel.queue_declare("".into(), own, limits).await?.name().clone();
            let (exchange, plain) = (self.name.as_str().into(), QueueBindOptions::default());
            channel.queue_bind(queue.clone(), exchange, "".into(), plain, FieldTable::default()).await?;
            channel.basic_qos(PREFETCHED, BasicQosOptions::default()).await?;
            let consumer =
                channel.basic_consume(queue, "".into(), BasicConsumeOptions::default(), FieldTable::default()).await?;
            Ok(((connection, channel), consumer))
        };
        let (line, consumer) = self.patiently(subscribe).await?;
        Ok(consumer.then(move |delivery| {
            let _kept_open = &line;
            self.patiently(async move {
                let delivery = delivery?;
                // At once, since a lost report is replaced by the next.
                delivery.ack(BasicAckOptions::default()).await?;
                Ok(Message { signature: signature_in(&delivery.properties), body: delivery.data })
            })
        }))
    }

    async fn open(&self) -> lapin::Result<(Connection, Channel)> {
        let connection = Connection::connect_uri(self.uri.clone(), ConnectionProperties::default()).await?;
        let channel = connection.create_channel().await?;
        Ok((connection, channel))
    }

    async fn patiently<T>(&self, work: impl Future<Output = lapin::Result<T>>) -> Result<T> {
        let outcome = tokio::time::timeout(PATIENCE, work).await.map_err(|_| self.failed("it does not answer"))?;
        outcome.map_err(|error| self.failed(&error.to_string()))
    }

    fn failed(&self, reason: &str) -> Error {
        let (host, port) = (&self.uri.authority.host, self.uri.authority.port);
        Error::new(ErrorKind::Unreachable, format!("cannot use the broker at {host}:{port}: {reason}"))
    }
}
