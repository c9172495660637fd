//! The `provider` block and the site that it connects to.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use glebe_cabling::Cabling;
use glebe_core::profile::{Cloud, Password, Profile, Selection};
use glebe_core::text::capitalised;
use glebe_core::{CancellationToken, Progress, Run};
use glebe_tfplugin::{Attr, Block, Context, Diagnostic, Provider, Result, block};
use glebe_vm::{Catalog, Site};

use crate::cloud::Ranges;
use crate::ledger::Ledger;
use crate::occupancy::Occupancy;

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

block! {
    /// Glebe manages whole VMs, and says in the plan what each change will do to the guest.
    ///
    /// One `provider` block is one site; use aliases for several. With no arguments it uses the same profile as the
    /// `glebe` command. Arguments override the profile's fields.
    pub struct Config {
        /// The profile to use. Defaults to `GLEBE_PROFILE`, then the platform's own variables, then `default_profile`.
        optional profile: String,
        /// The kind of site. `ovirt`, which also covers zVirt, OLVM and RHV, `libvirt`, `ucloud` or `zone`.
        /// Defaults to what the other arguments suggest.
        optional platform: String,
        /// The site's API, such as `https://engine.example/ovirt-engine/api` or `qemu:///system`.
        optional url: String,
        /// The account, such as `admin@internal`.
        optional username: String,
        /// The account's password. A saved plan stores the configuration, so prefer a profile or an ephemeral variable.
        sensitive password: String,
        /// A zone's token. A saved plan stores the configuration, so prefer a profile or an ephemeral variable.
        sensitive token: String,
        /// On a zone, the project that VMs belong to. Defaults to the token's, and else to `default`.
        optional project: String,
        /// A PEM file of the certificate authorities to trust, in place of the system's.
        optional ca_file: String,
        /// Turns TLS verification off.
        optional insecure: bool,
        /// On libvirt, what runs the guests of new VMs: `kvm`, the default, or `tcg` for emulation.
        optional accelerator: String,
        /// On UCloud, the region, such as `cn-bj2`.
        optional region: String,
        /// On UCloud, the availability zone of a VM or a disk that names none.
        optional zone: String,
        /// On UCloud, the project. Defaults to the account's own default.
        optional project_id: String,
        /// On UCloud, the account's public key.
        optional public_key: String,
        /// On UCloud, its private key. A saved plan stores the configuration, so prefer a profile or an ephemeral variable.
        sensitive private_key: String,
        /// The Ansible inventory of the switches that the site's hosts hang off. A plan then warns of a VLAN that does
        /// not reach a host.
        optional fabric_inventory: String,
        /// The `site` that resources were on before it got a new address or was rebuilt. Needed for one apply.
        optional moved_from: String,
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
    pub ledger: Ledger,
    pub occupancy: Occupancy,
    pub ranges: Ranges,
}

impl Provider for Glebe {
    type Config = Config;

    /// Connects at once, so that a wrong password or address is one error rather than one for each resource.
    async fn configure(&self, config: Config, stop: &CancellationToken) -> Result<()> {
        let Some(connect) = self.connect.filter(|_| !config.has_unknowns()) else { return Ok(()) };
        let is_empty = config == Config::default();
        let overrides = Profile {
            platform: config.platform.into_known(),
            url: config.url.into_known(),
            username: config.username.into_known(),
            password: config.password.into_known().map(|password| Password::Literal(password.into())),
            ca_file: config.ca_file.into_known().map(Into::into),
            insecure: config.insecure.into_known(),
            accelerator: config.accelerator.into_known(),
            token: config.token.into_known().map(|token| Password::Literal(token.into())),
            project: config.project.into_known(),
            fabric_inventory: config.fabric_inventory.into_known().map(Into::into),
            cloud: Cloud {
                region: config.region.into_known(),
                zone: config.zone.into_known(),
                project_id: config.project_id.into_known(),
                public_key: config.public_key.into_known(),
                private_key: config.private_key.into_known().map(|key| Password::Literal(key.into())),
                ..Cloud::default()
            },
        };
        let selection = Selection { name: config.profile.into_known(), overrides };
        let diagnose = |error: &glebe_core::Error, more: &str| {
            Diagnostic::error(capitalised(&error.chain()), format!("{}{more}", error.hint().unwrap_or_default()).trim())
        };
        match connect(selection, Run::new(stop.clone(), READ_LIMIT)).await {
            Ok(Reached::Site(site, fabric_inventory)) => {
                let moved_from = config.moved_from.into_known();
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
            ledger: Ledger::default(),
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
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(warning.into());
    }
}

impl Remarks {
    /// Shows them as being about the object that `title` names.
    pub fn show(&self, cx: &Context<Glebe>, title: &str) {
        for remark in self.0.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            let (first, rest) = remark.split_once('\n').unwrap_or((&remark, ""));
            cx.warn(Diagnostic::warning(format!("{title}: {}", first.trim_end_matches(':')), rest));
        }
    }
}
