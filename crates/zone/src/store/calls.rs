//! Lets a process find the running replicas through their database, and a new replica get the zone's key from them.
//!
//! Invariant: the key passes the store only under an X25519 secret that both ends then forget.

use std::time::{Duration, Instant};

use aws_lc_rs::agreement::{PrivateKey, UnparsedPublicKey, X25519, agree};
use glebe_core::Error;
use sqlx::{query, query_as};
use tokio::time::sleep;

use super::key::Key;
use super::pool::Pool;
use super::sealing::fingerprint;
use super::{Ailment, Refusal, Stored, now};

const LISTEN_EVERY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(100);
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(6);
const KEPT_MILLISECONDS: i64 = 3_600_000;

pub(super) enum Answer {
    /// No replica runs.
    Silence,
    /// One runs, and has not given its key.
    Present,
    Key(Key),
}

/// One end of an exchange of keys.
struct End {
    private: PrivateKey,
    public: String,
}

impl End {
    fn new() -> Stored<Self> {
        let failed = |_| Refusal::Broken(Error::failed("cannot make a pair of keys"));
        let private = PrivateKey::generate(&X25519).map_err(failed)?;
        Ok(Self { public: hex::encode(private.compute_public_key().map_err(failed)?), private })
    }

    fn shared_with(&self, public: &str) -> Option<Key> {
        let other = UnparsedPublicKey::new(&X25519, hex::decode(public).ok()?);
        agree(&self.private, other, (), |secret| Key::of(&hex::encode(secret)).map_err(drop)).ok()
    }
}

pub(super) async fn call(pool: &Pool, wants_key: bool) -> Stored<Answer> {
    let (id, own, began) = (uuid::Uuid::new_v4().to_string(), End::new()?, Instant::now());
    let ask = query("INSERT INTO calls VALUES ($1, $2, NULL, $3)").bind(&id);
    ask.bind(wants_key.then_some(own.public.as_str())).bind(now()).execute(pool).await?;
    let mut answer: Option<(String,)> = None;
    while answer.is_none() && began.elapsed() < WAIT_FOR_ANSWER {
        sleep(LOOK_EVERY).await;
        let look = query_as("SELECT answer FROM calls WHERE id = $1 AND answer IS NOT NULL");
        answer = look.bind(&id).fetch_optional(pool).await?;
    }
    let tidy = query("DELETE FROM calls WHERE id = $1 OR made_at < $2");
    tidy.bind(&id).bind(now() - KEPT_MILLISECONDS).execute(pool).await?;
    let Some((answer,)) = answer else { return Ok(Answer::Silence) };
    let text = answer.split_once(' ').and_then(|(public, sealed)| own.shared_with(public)?.open(sealed, &id));
    Ok(text.and_then(|text| Key::of(&text).ok()).map_or(Answer::Present, Answer::Key))
}

/// Never ends. A store that fails is logged by the zone's chores.
pub(super) async fn keep_answering(pool: Pool, gives_key: bool) {
    loop {
        answer_all(&pool, gives_key).await.ok();
        sleep(LISTEN_EVERY).await;
    }
}

async fn answer_all(pool: &Pool, gives_key: bool) -> Stored<()> {
    let current = fingerprint(pool).await?;
    if pool.key().get().is_ok_and(|key| key.fingerprint != current) {
        tracing::error!("{}", Ailment::KeyReplaced.words());
        pool.key().set(None);
    }
    let waiting: Vec<(String, Option<String>)> =
        query_as("SELECT id, public_key FROM calls WHERE answer IS NULL").fetch_all(pool).await?;
    for (id, public) in waiting {
        let own = End::new()?;
        let answer = match public.filter(|_| gives_key).and_then(|public| own.shared_with(&public)) {
            Some(shared) => {
                let Ok(key) = pool.key().get() else { continue };
                tracing::info!("a new replica gets the zone's key");
                format!("{} {}", own.public, key.sealed_with(&shared, &id)?)
            }
            None => String::new(),
        };
        let reply = query("UPDATE calls SET answer = $2 WHERE id = $1 AND answer IS NULL");
        reply.bind(&id).bind(answer).execute(pool).await?;
    }
    Ok(())
}
