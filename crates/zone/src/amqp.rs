//! Carries reports through a fan-out exchange, so that a host needs no zone's address and every replica hears it.
//!
//! Invariant: no error quotes the broker's URL, which holds a password.

use std::time::Duration;

use futures_util::{Stream, StreamExt};
use glebe_core::{Error, ErrorKind, ExposeSecret, Result, SecretString};
use lapin::options::{
    BasicConsumeOptions, BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions, QueueBindOptions,
    QueueDeclareOptions,
};
use lapin::types::FieldTable;
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties, ExchangeKind};

use crate::api::{Report, check_word};

const PATIENCE: Duration = Duration::from_secs(10);
const REPLY_SUCCESS: u16 = 200;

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

    /// Sends a report, and fails unless the broker has handed it to at least one zone.
    pub async fn publish(&self, report: &Report) -> Result<()> {
        let body =
            serde_json::to_vec(report).map_err(|error| Error::invalid("cannot write the report").caused_by(error))?;
        let send = async {
            let (connection, channel) = self.open().await?;
            channel.confirm_select(ConfirmSelectOptions::default()).await?;
            let options = BasicPublishOptions { mandatory: true, ..BasicPublishOptions::default() };
            let properties = BasicProperties::default().with_content_type("application/json".into());
            let sent = channel.basic_publish(self.name.as_str().into(), "".into(), options, &body, properties).await?;
            let confirmation = sent.await?;
            connection.close(REPLY_SUCCESS, "done".into()).await.map(|()| confirmation)
        };
        match self.patiently(send).await? {
            Confirmation::Ack(None) => Ok(()),
            _ => Err(Error::new(ErrorKind::Unreachable, format!("no zone listens on the exchange `{}`", self.name))
                .with_hint("Start the zone with the same broker and --amqp-exchange.")),
        }
    }

    /// The bodies that are published from now on, until the connection breaks.
    pub(crate) async fn listen(&self) -> Result<impl Stream<Item = Result<Vec<u8>>>> {
        let subscribe = async {
            let (connection, channel) = self.open().await?;
            let own = QueueDeclareOptions { exclusive: true, auto_delete: true, ..QueueDeclareOptions::default() };
            let queue = channel.queue_declare("".into(), own, FieldTable::default()).await?.name().clone();
            let (exchange, plain) = (self.name.as_str().into(), QueueBindOptions::default());
            channel.queue_bind(queue.clone(), exchange, "".into(), plain, FieldTable::default()).await?;
            // A lost report is replaced by the next.
            let unacknowledged = BasicConsumeOptions { no_ack: true, ..BasicConsumeOptions::default() };
            let consumer = channel.basic_consume(queue, "".into(), unacknowledged, FieldTable::default()).await?;
            Ok(((connection, channel), consumer))
        };
        let (line, consumer) = self.patiently(subscribe).await?;
        Ok(consumer.map(move |delivery| {
            let _kept_open = &line;
            delivery.map(|delivery| delivery.data).map_err(|error| self.failed(&error.to_string()))
        }))
    }

    async fn open(&self) -> lapin::Result<(Connection, Channel)> {
        let connection = Connection::connect_uri(self.uri.clone(), ConnectionProperties::default()).await?;
        let channel = connection.create_channel().await?;
        let durable = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
        channel
            .exchange_declare(self.name.as_str().into(), ExchangeKind::Fanout, durable, FieldTable::default())
            .await?;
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
