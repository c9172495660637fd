//! The `provider` block and the site that it connects to.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use glebe_cabling::Cabling;
use glebe_core::profile::{Key, Kind, Password, Platforms, Profile, Selection, Value, Values};
use glebe_core::text::capitalised;
use glebe_core::{CancellationToken, Progress, Run};
use glebe_tfplugin::codec::{self, DecodeError, Target};
use glebe_tfplugin::macro_support::Members;
use glebe_tfplugin::schema::{Attribute, BlockSchema, Mode, ObjectField, Type};
use glebe_tfplugin::{Attr, Block, Codec, Context, Diagnostic, Provider, Result};
use glebe_vm::{Catalog, Site};
use parking_lot::Mutex;

use crate::occupancy::Occupancy;
use crate::registry::Registry;
use crate::ucloud::Ranges;

/// What the user's settings lead to.
pub enum Reached {
    /// A site, and the inventory of its switches if the settings name one.
    Site(Box<dyn Site>, Option<PathBuf>),
    /// No site. This is the error for whatever needs one.
    Nothing(glebe_core::Error),
}

/// Turns what the user said into a site. The binary supplies it, since only it knows every platform.
pub type Connect = fn(Selection, Run) -> Pin<Box<dyn Future<Output = glebe_core::Result<Reached>> + Send>>;

/// Reading never waits for a guest, so this bounds only throttling and a slow platform.
const READ_LIMIT: Duration = Duration::from_secs(300);

/// Without a `provider` block, the clients answer any failure to connect with advice to write one.
const NO_BLOCK_NEEDED: &str = "\n\nAny error that asks for an explicit configuration only follows from this one.";

const ABOUT: &str = "Glebe manages whole VMs, and says in the plan what each change will do to the guest.

One `provider` block is one site; use aliases for several. With no arguments it uses the same profile as the
`glebe` command. Arguments override the profile's fields.";
const ON_SECRETS: &str = "A saved plan stores the configuration, so prefer a profile or an ephemeral variable.";

glebe_core::settings! {
    /// The arguments that no profile has.
    struct Choice {
        /// The profile to use. Defaults to `GLEBE_PROFILE`, then the platform's own variables, then `default_profile`.
        profile: Text(String),
        /// The `site` that resources were on before it got a new address or was rebuilt. Needed for one apply.
        moved_from: Text(String),
    }
}

/// The block's arguments. Its schema is asked for before the binary can say which platforms there are.
fn keys() -> Vec<&'static Key> {
    let platforms =
        [&glebe_libvirt::profile::SETTINGS, &glebe_zone::profile::SETTINGS, &glebe_ucloud::profile::SETTINGS];
    Choice::KEYS.iter().chain(Platforms(platforms.into()).argument_keys()).collect()
}

/// The `provider` block.
#[derive(Clone, Default)]
pub struct Config {
    texts: Vec<(&'static Key, Attr<String>)>,
    flags: Vec<(&'static Key, Attr<bool>)>,
}

impl Config {
    fn values(self) -> Values {
        let text = |key: &Key, text: String| match key.kind {
            Kind::Secret => Value::Secret(Password::Literal(text.into())),
            Kind::Path => Value::Path(text.into()),
            _ => Value::Text(text),
        };
        let texts = self.texts.into_iter().filter_map(|(key, it)| Some((key.name, text(key, it.into_known()?))));
        let flags = self.flags.into_iter().filter_map(|(key, it)| Some((key.name, Value::Flag(it.into_known()?))));
        texts.chain(flags).collect()
    }
}

impl Block for Config {
    fn complete(&mut self, _base: Option<&Self>) {}

    fn schema() -> BlockSchema {
        let attribute = |&Key { name, kind, doc }| {
            let (description, mode) = match kind {
                Kind::Secret => (format!("{doc} {ON_SECRETS}"), Mode::Sensitive),
                _ => (doc.into(), Mode::Optional),
            };
            Attribute {
                name,
                description,
                mode,
                value_type: if kind == Kind::Flag { Type::Bool } else { Type::String },
            }
        };
        BlockSchema {
            description: ABOUT.into(),
            attributes: keys().into_iter().map(attribute).collect(),
            blocks: Vec::new(),
        }
    }
}

impl Codec for Config {
    fn value_type() -> Type {
        let field = |Attribute { name, description, value_type, .. }| ObjectField { name, description, value_type };
        Type::Object(Self::schema().attributes.into_iter().map(field).collect())
    }

    fn decode(value: &codec::Value<'_>) -> std::result::Result<Self, DecodeError> {
        let (members, mut config) = (Members::of(value)?, Self::default());
        for key in keys() {
            match key.kind {
                Kind::Flag => config.flags.push((key, members.decode(key.name)?)),
                _ => config.texts.push((key, members.decode(key.name)?)),
            }
        }
        Ok(config)
    }

    fn encode(&self, target: Target) -> codec::Value<'_> {
        let texts = self.texts.iter().map(|(key, it)| (key.name.into(), it.encode(target)));
        codec::Value::Map(
            texts.chain(self.flags.iter().map(|(key, it)| (key.name.into(), it.encode(target)))).collect(),
        )
    }

    fn is_wholly_known(&self) -> bool {
        !self.texts.iter().any(|(_, it)| it.is_unknown()) && !self.flags.iter().any(|(_, it)| it.is_unknown())
    }
}

pub(crate) struct Connected {
    pub site: Box<dyn Site>,
    moved_from: Option<String>,
    fabric_inventory: Option<PathBuf>,
    cabling: OnceLock<Option<Cabling>>,
}

/// Empty while the `provider` block holds values that are not known yet.
pub(crate) type Connection = OnceLock<Connected>;

pub(crate) struct Glebe {
    connect: Option<Connect>,
    connection: Arc<Connection>,
    /// The error for whatever needs a site, if none is configured. A fabric needs none.
    absence: OnceLock<Diagnostic>,
    pub registry: Registry,
    pub occupancy: Occupancy,
    pub ranges: Ranges,
}

impl Provider for Glebe {
    type Config = Config;

    /// Connects at once, so that a wrong password or address is one error rather than one for each resource.
    async fn configure(&self, config: Config, stop: &CancellationToken) -> Result<()> {
        let Some(connect) = self.connect.filter(|_| !config.has_unknowns()) else { return Ok(()) };
        let values = config.values();
        let (is_empty, Choice { profile, moved_from }) = (values.is_empty(), Choice::of(&values));
        let selection = Selection { name: profile, overrides: Profile::of(&values) };
        let diagnose = |error: &glebe_core::Error, more: &str| {
            Diagnostic::error(capitalised(&error.chain()), format!("{}{more}", error.hint().unwrap_or_default()).trim())
        };
        match connect(selection, Run::new(stop.clone(), READ_LIMIT)).await {
            Ok(Reached::Site(site, fabric_inventory)) => {
                self.connection.get_or_init(|| Connected {
                    site,
                    moved_from,
                    fabric_inventory,
                    cabling: OnceLock::new(),
                });
            }
            Ok(Reached::Nothing(error)) => drop(self.absence.set(diagnose(&error, ""))),
            Err(error) => return Err(diagnose(&error, if is_empty { NO_BLOCK_NEEDED } else { "" }).into()),
        }
        Ok(())
    }
}

impl Glebe {
    pub fn new(connect: Option<Connect>, connection: Arc<Connection>) -> Self {
        Self {
            connect,
            connection,
            absence: OnceLock::new(),
            registry: Registry::default(),
            occupancy: Occupancy::default(),
            ranges: Ranges::default(),
        }
    }

    /// The site, unless the `provider` block depends on something that is not applied yet.
    pub fn site_if_known(&self) -> Result<Option<&dyn Site>> {
        match self.absence.get() {
            Some(absence) => Err(absence.clone().into()),
            None => Ok(self.connection.get().map(|connected| connected.site.as_ref())),
        }
    }

    /// The site, if it has a `fabric_inventory`, and that inventory.
    pub fn cabled_site(&self) -> Option<(&dyn Site, &Path)> {
        let connected = self.connection.get()?;
        Some((connected.site.as_ref(), connected.fabric_inventory.as_deref()?))
    }

    /// Which ports the site's hosts are on. If that cannot be read, only the first to ask is warned.
    pub fn cabling(&self, cx: &Context<Self>) -> Option<&Cabling> {
        let (connected, (_, inventory)) = (self.connection.get()?, self.cabled_site()?);
        let warn = |error: glebe_core::Error| {
            cx.warn(Diagnostic::warning(
                format!("VLANs are not checked: {}", error.chain()),
                error.hint().unwrap_or_default(),
            ));
        };
        connected.cabling.get_or_init(|| Cabling::load(inventory).map_err(warn).ok()).as_ref()
    }

    pub fn site(&self) -> Result<&dyn Site> {
        let detail =
            "The `provider` block depends on values that are not known yet. Apply those first, with `-target`.";
        self.site_if_known()?.ok_or_else(|| Diagnostic::error("The site is not known yet", detail).into())
    }

    /// What the site's specs can refer to.
    pub fn catalog(&self) -> Result<&dyn Catalog> {
        self.site()?
            .catalog()
            .map_err(|error| Diagnostic::error(capitalised(&error.chain()), error.hint().unwrap_or_default()).into())
    }

    /// The site, if it is the one that `what` was `recorded` on. Elsewhere the object would look deleted.
    pub fn site_of(&self, recorded: &Attr<String>, what: &str) -> Result<&dyn Site> {
        let site = self.site()?;
        let accepted = self.connection.get().and_then(|connected| connected.moved_from.as_ref());
        match recorded.known().filter(|&recorded| !site.is_known_as(recorded) && Some(recorded) != accepted) {
            None => Ok(site),
            Some(recorded) => Err(Diagnostic::error(
                format!("{} is on another site", capitalised(what)),
                format!(
                    "The state has it on {recorded}, and the provider is connected to {}. Check the profile. If it is \
                     the same site under a new address, accept the move for one apply, in the `provider` block:\n  \
                     moved_from = \"{recorded}\"",
                    site.identity()
                ),
            )
            .into()),
        }
    }

    /// Lets "not found" stand for "gone" only on the site where the object was last seen, if that hides nothing, and
    /// if the object was not protected: that may have been moved, and must not be made a second time.
    pub async fn confirm_gone(&self, run: &Run, recorded: &Attr<String>, what: &str, is_protected: bool) -> Result<()> {
        crate::moved::confirm_arrived(recorded, what)?;
        let site = self.site()?;
        if recorded.known().is_none_or(|recorded| site.is_known_as(recorded)) {
            site.confirm_absence(run).await.map_err(|error| {
                Diagnostic::error(format!("Cannot read {what}: {}", error.chain()), error.hint().unwrap_or_default())
            })?;
            let summary = format!("{} is delete-protected, and was not found", capitalised(what));
            let detail = "It is not made anew, since it may have been moved. Bring it back, or if it is really gone, forget \
                          it:\n  terraform state rm <resource address>";
            return if is_protected { Err(Diagnostic::error(summary, detail).into()) } else { Ok(()) };
        }
        let detail = "`moved_from` accepts its old site, but the new one does not have it. Check the profile. If it is \
                      really gone, forget it with `terraform state rm`.";
        Err(Diagnostic::error(format!("{} did not move to this site", capitalised(what)), detail).into())
    }
}

/// A run for calls that only read.
pub(crate) fn reading(cx: &Context<Glebe>) -> Run {
    Run::new(cx.stop().clone(), READ_LIMIT)
}

/// Gathers the warnings that a site gives during a run, since a resource shows no progress.
#[derive(Default)]
pub(crate) struct Remarks(Mutex<Vec<String>>);

impl Progress for Remarks {
    fn report(&self, _: &str) {}

    fn warn(&self, warning: &str) {
        self.0.lock().push(warning.into());
    }
}

impl Remarks {
    /// Shows them as being about the object that `title` names.
    pub fn show(&self, cx: &Context<Glebe>, title: &str) {
        for remark in self.0.lock().drain(..) {
            let (first, rest) = remark.split_once('\n').unwrap_or((&remark, ""));
            cx.warn(Diagnostic::warning(format!("{title}: {}", first.trim_end_matches(':')), rest));
        }
    }
}
