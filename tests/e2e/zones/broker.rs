//! Who may report through RabbitMQ.

use lapin::options::{BasicGetOptions, BasicPublishOptions, QueueBindOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use lapin::{BasicProperties, Connection, ConnectionProperties};
use serde_json::Value;

use crate::support::{Lab, Sandbox, Zone, eventually};

const EXCHANGE: &str = "glebe_reports";

#[test]
#[ignore = "needs RabbitMQ"]
fn a_report_counts_once_and_only_if_an_operator_has_signed_it() {
    let (broker, lab) = (Sandbox::rabbitmq_with_writer(), Lab::with_vms(0));
    let as_writer = format!("zone report --amqp-url {} cpu=8", broker.url.replace("guest", "writer"));
    let report = |host: &str, token: &str| {
        lab.glebe(&format!("{as_writer} --host {host} --token-file {}", lab.write("token", token).display()))
    };
    lab.glebe(&as_writer).fails().says("needs --token-file");
    report("h", "s3cret").fails().says("holds no token").omits("s3cret");
    let zone = Zone::start("z", &format!("--amqp-url {}", broker.url));
    eventually("the zone to listen", || zone.log().contains("listening for reports"));
    let connection = lab.block_on(Connection::connect(&broker.url, ConnectionProperties::default())).unwrap();
    let channel = lab.block_on(async {
        let channel = connection.create_channel().await?;
        channel.queue_declare("copy".into(), QueueDeclareOptions::exclusive(), FieldTable::default()).await?;
        let bind = channel.queue_bind(
            "copy".into(),
            EXCHANGE.into(),
            "".into(),
            QueueBindOptions::default(),
            FieldTable::default(),
        );
        bind.await.map(|()| channel)
    });
    let (channel, token) = (channel.unwrap(), zone.new_token("hosts", "operator", None));
    report("h1", &token).succeeds();
    eventually("the host", || zone.column("/hosts", "name") == ["h1"]);
    let seen = lab.block_on(channel.basic_get("copy".into(), BasicGetOptions::default())).unwrap().unwrap().delivery;
    let body = String::from_utf8(seen.data).unwrap();
    assert!(!format!("{body} {:?}", seen.properties).contains(&token));

    let mut dropped = 0;
    let mut await_drop = |words: &str| {
        dropped += 1;
        let nth = || zone.log().lines().filter(|it| it.contains("was dropped")).nth(dropped - 1).map(str::to_owned);
        eventually(words, || nth().is_some());
        assert!(nth().unwrap().contains(words), "{:?}", nth());
    };
    let copies = [
        (body.clone(), seen.properties.clone(), "no newer than one that was taken"),
        (body.replace("h1", "h2"), seen.properties, "no valid signature"),
        (body.replace("h1", "h2"), BasicProperties::default(), "no valid signature"),
    ];
    for (body, properties, words) in copies {
        let options = BasicPublishOptions::default();
        lab.block_on(channel.basic_publish(EXCHANGE.into(), "".into(), options, body.as_bytes(), properties)).unwrap();
        await_drop(words);
    }
    zone.expect(204, "DELETE /tokens/hosts", Value::Null);
    let weak = [zone.new_token("reader", "reader", None), zone.new_token("shop", "operator", Some("shop"))];
    for (token, words) in [(&token, "does not know the token"), (&weak[0], "a reader's"), (&weak[1], "a project")] {
        report("h2", token).succeeds();
        await_drop(words);
    }
    assert_eq!(zone.column("/hosts", "name"), ["h1"]);
}
