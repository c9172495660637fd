//! Proves to a server who the user is.
//!
//! Servers hang up after a few failures (`MaxAuthTries`), so what the user named goes first: key files, then the
//! password, and only then the agent's keys and the default ones. Invariant: nothing is refused twice.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glebe_core::{Error, ErrorKind, ExposeSecret, Result};
use russh::MethodKind;
use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Interactive};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey};
use tokio::net::UnixStream;

use crate::connection::{Ending, Observer};
use crate::key_file::{self, KeyFile};
use crate::settings::Settings;

/// One thing to try.
#[derive(Clone)]
pub(crate) enum Credential {
    KeyFile(PathBuf),
    Password,
    /// The password, as the answer to a prompt.
    Interactive,
    /// Stands for all the agent's keys until it is their turn, so that the agent is asked only when needed.
    Agent,
    AgentKey(Box<AgentIdentity>),
}

impl Credential {
    fn method(&self) -> MethodKind {
        match self {
            Self::KeyFile(_) | Self::Agent | Self::AgentKey(_) => MethodKind::PublicKey,
            Self::Password => MethodKind::Password,
            Self::Interactive => MethodKind::KeyboardInteractive,
        }
    }
}

/// Logs in, trying `favourite` first, and returns what worked.
pub(crate) async fn log_in(
    handle: &mut Handle<Observer>,
    ending: &Ending,
    settings: &Settings,
    favourite: Option<&Credential>,
) -> Result<Credential> {
    let mut untried: VecDeque<_> = favourite.cloned().into_iter().collect();
    untried.extend(settings.key_files.iter().cloned().map(Credential::KeyFile));
    if settings.password.is_some() {
        untried.extend([Credential::Password, Credential::Interactive]);
    }
    untried.extend((!settings.identities_only).then_some(Credential::Agent));
    untried.extend(settings.fallback_key_files.iter().cloned().map(Credential::KeyFile));

    let mut login = Login {
        handle,
        settings,
        untried,
        allowed: None,
        agent: None,
        agent_keys: None,
        spent_keys: Vec::new(),
        refused: Vec::new(),
        obstacles: Vec::new(),
    };
    match login.try_all().await {
        Ok(Some(credential)) => Ok(credential),
        Ok(None) => Err(login.refusal(None)),
        Err(Lost) => Err(match ending.farewell() {
            Some(farewell) => login.refusal(Some(&farewell)),
            None => Error::new(ErrorKind::Unreachable, format!("cannot log in to {settings}: {}", ending.describe())),
        }),
    }
}

/// The connection ended.
struct Lost;

type UnlessLost<T> = std::result::Result<T, Lost>;

impl From<russh::Error> for Lost {
    fn from(_: russh::Error) -> Self {
        Self
    }
}

/// The server's answer to one attempt.
struct Attempt {
    result: AuthResult,
    /// What was offered, in words.
    offered: String,
    key: Option<PublicKey>,
}

struct Login<'a> {
    handle: &'a mut Handle<Observer>,
    settings: &'a Settings,
    untried: VecDeque<Credential>,
    /// The methods that may go on. Asking in advance would cost a round trip, so the first attempt is made blind.
    allowed: Option<Vec<MethodKind>>,
    agent: Option<AgentClient<UnixStream>>,
    agent_keys: Option<Vec<AgentIdentity>>,
    spent_keys: Vec<PublicKey>,
    refused: Vec<String>,
    /// Why something could not even be offered.
    obstacles: Vec<String>,
}

impl Login<'_> {
    async fn try_all(&mut self) -> UnlessLost<Option<Credential>> {
        while let Some(credential) = self.next() {
            let Some(attempt) = self.offer(&credential).await? else { continue };
            let AuthResult::Failure { remaining_methods, partial_success } = attempt.result else {
                return Ok(Some(credential));
            };
            // This is how russh reports the end of the connection.
            if remaining_methods.is_empty() {
                self.refused.push(attempt.offered);
                return Err(Lost);
            }
            let was_blind = self.allowed.replace(remaining_methods.to_vec()).is_none();
            if was_blind && !partial_success && !remaining_methods.contains(&credential.method()) {
                // It was not judged, and its turn may come after another method has succeeded.
                self.untried.push_front(credential);
                continue;
            }
            if credential.method() != MethodKind::PublicKey {
                // Sending a wrong password again by the other method would only bring a lockout nearer.
                self.untried.retain(|other| other.method() == MethodKind::PublicKey);
            }
            self.spent_keys.extend(attempt.key);
            if partial_success {
                self.obstacles.push(format!("{} was accepted but is not enough", attempt.offered));
            } else {
                self.refused.push(attempt.offered);
            }
        }
        Ok(None)
    }

    fn next(&mut self) -> Option<Credential> {
        let is_allowed = |method| self.allowed.as_ref().is_none_or(|allowed| allowed.contains(&method));
        let index = self.untried.iter().position(|credential| is_allowed(credential.method()))?;
        self.untried.remove(index)
    }

    /// `None` if nothing was sent.
    async fn offer(&mut self, credential: &Credential) -> UnlessLost<Option<Attempt>> {
        let settings = self.settings;
        let password = settings.password.as_ref().map_or("", |password| password.expose_secret());
        let result = match credential {
            Credential::KeyFile(path) => return self.offer_file(path).await,
            Credential::AgentKey(identity) => return self.offer_agent_key(identity).await,
            Credential::Agent => {
                for identity in self.agent_keys().await.into_iter().rev() {
                    self.untried.push_front(Credential::AgentKey(Box::new(identity)));
                }
                return Ok(None);
            }
            Credential::Password => self.handle.authenticate_password(&settings.user, password).await?,
            Credential::Interactive => match self.answer_prompts(password).await? {
                Some(result) => result,
                None => return Ok(None),
            },
        };
        Ok(Some(Attempt { result, offered: "the password".into(), key: None }))
    }

    async fn offer_file(&mut self, path: &Path) -> UnlessLost<Option<Attempt>> {
        let file = path.display();
        let (public, complaint) = match key_file::read(path) {
            KeyFile::Private(key) => return self.offer_private_key(key, format!("the key {file}")).await,
            KeyFile::Missing if !self.settings.key_files.iter().any(|named| named == path) => return Ok(None),
            KeyFile::Missing => (None, "does not exist".into()),
            KeyFile::Unusable(reason) => (None, reason),
            KeyFile::Public(key) => {
                (Some(key), "is only a public key, and the agent does not hold its other half".into())
            }
            KeyFile::Encrypted(key) => (key, format!("is encrypted and not in the agent (run `ssh-add {file}`)")),
        };
        let mut held = if public.is_some() { self.agent_keys().await } else { Vec::new() };
        held.retain(|identity| public.as_ref().is_some_and(|key| key.key_data() == identity.public_key().key_data()));
        if held.is_empty() {
            self.obstacles.push(format!("the key file {file} {complaint}"));
        }
        for identity in held {
            self.untried.push_front(Credential::AgentKey(Box::new(identity)));
        }
        Ok(None)
    }

    async fn offer_private_key(&mut self, key: Arc<PrivateKey>, offered: String) -> UnlessLost<Option<Attempt>> {
        let public = key.public_key().clone();
        if self.is_spent(&public) {
            return Ok(None);
        }
        let key = PrivateKeyWithHashAlg::new(key, self.hash_for(&public).await?);
        // Signing at once saves the round trip that asks whether the key would do.
        let result = self.handle.authenticate_publickey_direct(&self.settings.user, key).await?;
        Ok(Some(Attempt { result, offered, key: Some(public) }))
    }

    async fn offer_agent_key(&mut self, identity: &AgentIdentity) -> UnlessLost<Option<Attempt>> {
        let public = identity.public_key().into_owned();
        let key = matches!(identity, AgentIdentity::PublicKey { .. }).then(|| public.clone());
        if key.as_ref().is_some_and(|key| self.is_spent(key)) {
            return Ok(None);
        }
        let hash = self.hash_for(&public).await?;
        // A favourite is offered before anything has opened the agent.
        self.agent_keys().await;
        let (Some(agent), user) = (&mut self.agent, &self.settings.user) else { return Ok(None) };
        let result = match identity {
            AgentIdentity::PublicKey { .. } => self.handle.authenticate_publickey_with(user, public, hash, agent).await,
            AgentIdentity::Certificate { certificate, .. } => {
                self.handle.authenticate_certificate_with(user, certificate.clone(), hash, agent).await
            }
        };
        let offered = format!("the agent's key `{}`", crate::text::excerpt(identity.comment().as_bytes()));
        match result {
            Ok(result) => Ok(Some(Attempt { result, offered, key })),
            Err(russh::AgentAuthError::Send(_)) => Err(Lost),
            Err(russh::AgentAuthError::Key(error)) => {
                self.obstacles.push(format!("{offered} would not sign ({error})"));
                self.spent_keys.extend(key);
                Ok(None)
            }
        }
    }

    /// Gives the password to the first hidden prompt. `None` if the server asks for anything else.
    async fn answer_prompts(&mut self, password: &str) -> UnlessLost<Option<AuthResult>> {
        let mut reply = self.handle.authenticate_keyboard_interactive_start(&self.settings.user, None).await?;
        let mut answered = false;
        loop {
            let prompts = match reply {
                Interactive::Success => return Ok(Some(AuthResult::Success)),
                Interactive::Failure { remaining_methods, partial_success } => {
                    return Ok(Some(AuthResult::Failure { remaining_methods, partial_success }));
                }
                Interactive::InfoRequest { prompts, .. } => prompts,
            };
            let mut answers = Vec::new();
            for prompt in prompts {
                if answered || prompt.echo {
                    let question = crate::text::excerpt(prompt.prompt.as_bytes());
                    self.obstacles.push(format!("the server asks `{question}`, which needs a person"));
                    // The server waits for its answer, so nothing else can be tried.
                    self.untried.clear();
                    return Ok(None);
                }
                answered = true;
                answers.push(password.to_owned());
            }
            reply = self.handle.authenticate_keyboard_interactive_respond(answers).await?;
        }
    }

    async fn agent_keys(&mut self) -> Vec<AgentIdentity> {
        if let (None, Some(socket)) = (&self.agent_keys, &self.settings.agent) {
            let listing = async {
                let mut agent = AgentClient::connect_uds(socket).await?;
                Ok::<_, russh::keys::Error>((agent.request_identities().await?, agent))
            };
            match listing.await {
                Ok((keys, agent)) => (self.agent_keys, self.agent) = (Some(keys), Some(agent)),
                Err(error) => {
                    self.obstacles.push(format!("the agent at {} does not answer ({error})", socket.display()))
                }
            }
        }
        self.agent_keys.get_or_insert_default().clone()
    }

    fn is_spent(&self, key: &PublicKey) -> bool {
        self.spent_keys.iter().any(|spent| spent.key_data() == key.key_data())
    }

    /// RSA signs with SHA-2, never with SHA-1. Other keys have no choice.
    async fn hash_for(&mut self, key: &PublicKey) -> UnlessLost<Option<HashAlg>> {
        if !key.algorithm().is_rsa() {
            return Ok(None);
        }
        Ok(self.handle.best_supported_rsa_hash().await?.flatten().or(Some(HashAlg::Sha256)))
    }

    fn refusal(self, farewell: Option<&str>) -> Error {
        let mut reasons = self.obstacles;
        if !self.refused.is_empty() {
            reasons.push(format!("the server refused {}", self.refused.join(", ")));
        }
        if let Some(farewell) = farewell {
            reasons.push(format!("it hung up, saying `{farewell}`"));
        } else if let Some(allowed) = &self.allowed {
            reasons.push(format!("it accepts {}", allowed.iter().map(<&str>::from).collect::<Vec<_>>().join(", ")));
        }
        if reasons.is_empty() {
            reasons.push("there is no password, no key file and no key in an agent".into());
        }
        let hint = match farewell {
            Some(_) => "Name the right key file, so that it is tried first.",
            None => "Check the user, and give a password or a key that the machine knows.",
        };
        let (host, user) = (self.settings, &self.settings.user);
        Error::refused(format!("cannot log in to {host} as `{user}`: {}", reasons.join("; "))).with_hint(hint)
    }
}
