//! Config DB in Redis: one hash for each entry, in database 4.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use redis::{Client, Connection, cmd};

use super::config::{Config, Entry, Field};
use super::published::Published;
use crate::fabric::process::{Run, command, wait_until};

/// The file from which a real switch fills Config DB when it boots.
pub const BOOT_COPY: &str = "/etc/sonic/config_db.json";
const URL: &str = "unix:///run/redis/redis.sock?db=4";
/// The name and value of the only field of an entry that has none.
const NULL: &str = "NULL";

type Hash = BTreeMap<String, String>;

pub struct Store(Connection);

/// A notice that an entry has been written to, or `deleted`.
pub struct Event {
    pub table: String,
    pub key: String,
    pub deleted: bool,
}

impl Store {
    pub fn start() -> Result<Self> {
        fs::create_dir("/run/redis")?;
        command("redis-server --bind 127.0.0.1 --unixsocket /run/redis/redis.sock --unixsocketperm 777")
            .args("--dir /run/redis --notify-keyspace-events AKE --daemonize yes".split(' '))
            .args(["--save", ""])
            .run()?;
        wait_until("Redis listens", || Self::open().is_ok())?;
        Self::open()
    }

    pub fn open() -> Result<Self> {
        Ok(Self(Client::open(URL)?.get_connection().context("cannot reach Redis")?))
    }

    /// Fills an empty database.
    pub fn load(&mut self, config: &Config) -> Result<()> {
        let mut pipe = redis::pipe();
        for (table, key, entry) in config.entries() {
            pipe.cmd("HSET").arg(format!("{table}|{key}")).arg(encode(entry));
        }
        Ok(pipe.cmd("SET").arg("CONFIG_DB_INITIALIZED").arg(1).exec(&mut self.0)?)
    }

    pub fn dump(&mut self) -> Result<Config> {
        let names: Vec<String> = cmd("KEYS").arg("*|*").query(&mut self.0)?;
        let mut pipe = redis::pipe();
        for name in &names {
            pipe.cmd("HGETALL").arg(name);
        }
        let hashes: Vec<Hash> = if names.is_empty() { Vec::new() } else { pipe.query(&mut self.0)? };
        let mut config = Config::default();
        for ((table, key), hash) in names.iter().filter_map(|name| name.split_once('|')).zip(hashes) {
            config.set(table, key, decode(hash));
        }
        Ok(config)
    }

    pub fn get(&mut self, table: &str, key: &str) -> Result<Option<Entry>> {
        Ok(decode(cmd("HGETALL").arg(format!("{table}|{key}")).query(&mut self.0)?))
    }

    /// Replaces an entry, or removes it. As on SONiC, new fields are written first, and in no transaction.
    pub fn set(&mut self, table: &str, key: &str, entry: Option<&Entry>) -> Result<()> {
        let name = format!("{table}|{key}");
        let Some(hash) = entry.map(encode) else { return Ok(cmd("DEL").arg(&name).exec(&mut self.0)?) };
        let old_fields: Vec<String> = cmd("HKEYS").arg(&name).query(&mut self.0)?;
        cmd("HSET").arg(&name).arg(&hash).exec(&mut self.0)?;
        let mut stale = old_fields.iter().filter(|field| !hash.contains_key(*field));
        Ok(stale.try_for_each(|field| cmd("HDEL").arg(&name).arg(field).exec(&mut self.0))?)
    }

    /// Whether APPL_DB is empty.
    pub fn is_unpublished(&mut self) -> bool {
        let sizes =
            redis::pipe().cmd("SELECT").arg(0).ignore().cmd("DBSIZE").cmd("SELECT").arg(4).ignore().query(&mut self.0);
        sizes.is_ok_and(|(size,): (u64,)| size == 0)
    }

    /// Takes the other databases from `old` to `new`.
    pub fn publish(&mut self, old: &Published, new: &Published) -> Result<()> {
        let mut pipe = redis::pipe();
        for (db, key) in old.keys().filter(|place| !new.contains_key(place)) {
            pipe.cmd("SELECT").arg(db).cmd("DEL").arg(key);
        }
        for ((db, key), entry) in new.iter().filter(|(place, entry)| old.get(place) != Some(entry)) {
            // A field that is no longer given stays, as in every table that a producer writes.
            pipe.cmd("SELECT").arg(db).cmd("HSET").arg(key).arg(encode(entry));
        }
        Ok(pipe.cmd("SELECT").arg(4).exec(&mut self.0)?)
    }

    /// Calls `subscribed`, and from then on `notify` for each change. Returns only when Redis fails.
    pub fn watch(mut self, subscribed: impl FnOnce(), mut notify: impl FnMut(Event)) -> Result<()> {
        const CHANNELS: &str = "__keyspace@4__:";
        let mut notices = self.0.as_pubsub();
        notices.psubscribe(format!("{CHANNELS}*"))?;
        subscribed();
        loop {
            let notice = notices.get_message()?;
            if let Some((table, key)) = notice.get_channel_name().trim_start_matches(CHANNELS).split_once('|') {
                notify(Event {
                    table: table.to_owned(),
                    key: key.to_owned(),
                    deleted: notice.get_payload_bytes() == b"del",
                });
            }
        }
    }
}

fn encode(entry: &Entry) -> Hash {
    let encode_field = |(name, field): (&String, &Field)| match field {
        Field::Text(text) => (name.clone(), text.clone()),
        Field::List(items) => (format!("{name}@"), items.join(",")),
    };
    if entry.0.is_empty() {
        [(NULL.to_owned(), NULL.to_owned())].into()
    } else {
        entry.0.iter().map(encode_field).collect()
    }
}

fn decode(hash: Hash) -> Option<Entry> {
    let decode_field = |(name, text): (String, String)| match name.strip_suffix('@') {
        Some(name) => (name.to_owned(), Field::List(text.split(',').map(str::to_owned).collect())),
        None => (name, Field::Text(text)),
    };
    (!hash.is_empty()).then(|| Entry(hash.into_iter().filter(|(name, _)| name != NULL).map(decode_field).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoding_keeps_empty_entries_but_not_empty_lists_or_commas() {
        let list = |items: &[&str]| {
            Entry([("f".to_owned(), Field::List(items.iter().map(|&item| item.to_owned()).collect()))].into())
        };
        assert_eq!(encode(&list(&["SSH", "SNMP"])), [("f@".to_owned(), "SSH,SNMP".to_owned())].into());
        assert_eq!(decode(encode(&Entry::default())), Some(Entry::default()));
        assert_eq!(decode(encode(&list(&[]))), Some(list(&[""])));
        assert_eq!(decode(encode(&list(&["a,b"]))), Some(list(&["a", "b"])));
    }
}
