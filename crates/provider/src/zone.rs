//! `glebe_zone`: the link from the provider's zone to a child.

use glebe_core::text::suggest;
use glebe_placement::Weights;
use glebe_tfplugin::{Attr, Checkpoint, Context, Diagnostic, Diagnostics, Path, Resource, Result, block};
use glebe_zone::api::{Child, ChildSettings, Code, Reply, check_word};
use glebe_zone::{Client, RemoteSite};

use crate::provider::{Glebe, reading};
use crate::report::{already_exists, no_longer_exists};
use crate::values::{Reader, inherit, leave_open, respell};

block! {
    /// A link from the provider's zone to a child zone, which must be running. It needs an admin's token.
    ///
    /// Destroying it removes only the link, and is refused while VMs are routed along it.
    pub struct ZoneModel {
        /// What the parent calls the child. A VM's `zone` is made of such names.
        required name: String,
        /// The child's address, such as `https://eu.example:7440`. A new one must lead to the same zone.
        required url: String,
        /// An operator's token of the child. A new link needs it, and so does a new `url`, `ca_certificate` or `insecure`.
        write_only token_wo: String,
        /// Change it to send `token_wo` again.
        optional token_wo_version: i64,
        /// The only certificate authorities to trust for the child, as PEM text.
        optional ca_certificate: String,
        /// Allows plain HTTP beyond loopback, and any certificate. Defaults to false.
        optional_computed insecure: bool,
        /// A number that is added to the child's cost, which is from 0 to 100. Defaults to 0.
        optional_computed weight_offset: String,
        /// A number that multiplies the child's cost first. Defaults to 1.
        optional_computed weight_scale: String,
        /// Lets a destroy remove the link while it leads to VMs, which then cannot be reached. It must have been applied
        /// before the destroy.
        optional force_destroy: bool,

        /// The child's own id.
        computed id: String,
        /// The zone that it is a child of.
        computed site: String,
    }
}

pub(crate) struct ZoneResource;

fn parse_weight(text: &str) -> std::result::Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or_else(|| format!("`{text}` is not a number"))
}

impl ZoneModel {
    fn title(&self) -> String {
        format!("child zone `{}`", self.name.known().map_or("", String::as_str))
    }

    fn with_defaults(self) -> Self {
        Self {
            token_wo: Attr::Null,
            insecure: self.insecure.or(false.into()),
            weight_offset: self.weight_offset.clone().or("0".into()),
            weight_scale: self.weight_scale.clone().or("1".into()),
            ..self
        }
    }

    fn settings(&self, token: Option<String>) -> ChildSettings {
        let weight = |attr: &Attr<String>| parse_weight(attr.known()?).ok();
        ChildSettings {
            name: self.name.known().cloned().unwrap_or_default(),
            url: self.url.known().cloned().unwrap_or_default(),
            token,
            ca: self.ca_certificate.known().cloned(),
            insecure: self.insecure == Attr::Known(true),
            weight_offset: weight(&self.weight_offset),
            weight_scale: weight(&self.weight_scale),
        }
    }

    /// Whether the child has to be greeted again, for which the parent wants the token.
    fn needs_token_after(&self, prior: &Self) -> bool {
        let way =
            |model: &Self| (model.url.clone(), model.ca_certificate.clone(), model.insecure, model.token_wo_version);
        way(self) != way(prior)
    }

    fn failed_to(&self, verb: &str, error: &glebe_core::Error) -> Diagnostics {
        Diagnostic::error(
            format!("Cannot {verb} {}: {}", self.title(), error.chain()),
            error.hint().unwrap_or_default(),
        )
        .into()
    }

    fn check_has_token(&self) -> Result<()> {
        let detail = "Make one in the child with `glebe zone token create NAME --role operator`.";
        let missing = Diagnostic::error(format!("The link to {} needs `token_wo`", self.title()), detail);
        if self.token_wo.is_null() { Err(missing.at(Path::root("url")).into()) } else { Ok(()) }
    }

    /// Calls the parent that it was recorded on.
    async fn call<'a, T, Call: Future<Output = Reply<T>>>(
        &self,
        cx: &'a Context<Glebe>,
        verb: &str,
        call: impl Fn(&'a Client) -> Call,
    ) -> Result<T> {
        let site = cx.provider().site_of(&self.site, &self.title())?;
        let parent = site.platform().and_then(|platform| platform.downcast_ref::<RemoteSite>()).ok_or_else(|| {
            let summary = format!("`glebe_zone` is not available on platform `{}`", site.rules().platform);
            Diagnostic::error(summary, "It needs a provider that is connected to a zone.")
        })?;
        let reply = parent.client().persist(&reading(cx), &call).await;
        reply.map_err(|error| self.failed_to(verb, &error))
    }

    /// By its id once that is known, so that a link which was renamed is still the same.
    async fn find(&self, cx: &Context<Glebe>, verb: &str) -> Result<Option<Child>> {
        let is_it =
            |child: &Child| self.id.known().map_or(Some(&child.name) == self.name.known(), |id| *id == child.id);
        Ok(self.call(cx, verb, Client::children).await?.into_iter().find(is_it))
    }

    fn observed(self, cx: &Context<Glebe>, child: Child) -> Result<Self> {
        let weight = |number: f64, old| respell(number.to_string().into(), old, parse_weight);
        Ok(Self {
            weight_offset: weight(child.weight_offset, &self.weight_offset),
            weight_scale: weight(child.weight_scale, &self.weight_scale),
            name: child.name.into(),
            url: child.url.into(),
            ca_certificate: child.ca.into(),
            insecure: child.insecure.into(),
            id: child.id.into(),
            site: cx.provider().site()?.identity().into(),
            ..self
        })
    }
}

impl Resource<Glebe> for ZoneResource {
    const NAME: &'static str = "glebe_zone";
    type Model = ZoneModel;

    fn validate(&self, config: &ZoneModel, diagnostics: &mut Diagnostics) {
        let mut reader = Reader::default();
        reader.parse("name", &config.name, |name| check_word("it", name).map_err(|fault| fault.message));
        reader.parse("weight_offset", &config.weight_offset, |text| {
            Weights::check_offset(parse_weight(text)?).map_err(|why| format!("it {why}"))
        });
        reader.parse("weight_scale", &config.weight_scale, |text| {
            Weights::check_scale(parse_weight(text)?).map_err(|why| format!("it {why}"))
        });
        diagnostics.extend(reader.faults);
    }

    async fn plan_create(
        &self,
        cx: &Context<Glebe>,
        config: ZoneModel,
        replacing: Option<String>,
    ) -> Result<ZoneModel> {
        config.check_has_token()?;
        if cx.provider().site_if_known()?.is_some()
            && let Some(other) = config.find(cx, "create").await?
            // The very same link is taken up, since an earlier run may have been killed before it stored it.
            && replacing.is_none() && config.url.known().is_some_and(|url| *url != other.url)
        {
            return Err(already_exists(&config.title(), &other.name, "name"));
        }
        let mut planned = config.with_defaults();
        leave_open!(planned, [id, site]);
        Ok(planned)
    }

    fn replace_note(&self, prior: &ZoneModel) -> Option<String> {
        prior.id.known().cloned()
    }

    async fn plan_update(&self, _: &Context<Glebe>, prior: ZoneModel, config: ZoneModel) -> Result<ZoneModel> {
        let mut planned = config.clone().with_defaults();
        planned.weight_offset = respell(planned.weight_offset, &prior.weight_offset, parse_weight);
        planned.weight_scale = respell(planned.weight_scale, &prior.weight_scale, parse_weight);
        inherit!(planned, prior, [id, site]);
        if planned.needs_token_after(&prior) {
            config.check_has_token()?;
        }
        Ok(planned)
    }

    async fn plan_destroy(&self, cx: &Context<Glebe>, prior: ZoneModel) -> Result<()> {
        if let Some(child) = prior.find(cx, "destroy").await?.filter(|child| child.vms > 0) {
            let detail = if prior.force_destroy == Attr::Known(true) {
                "Those that this run does not destroy keep running, and cannot be reached through this zone any more."
            } else {
                "Removing the link fails unless this run destroys them first. For that, they must depend on it."
            };
            cx.warn(Diagnostic::warning(format!("The {} holds VMs: {}", prior.title(), child.vms), detail));
        }
        Ok(())
    }

    async fn create(
        &self,
        cx: &Context<Glebe>,
        planned: ZoneModel,
        config: ZoneModel,
        _: Checkpoint<ZoneModel>,
    ) -> Result<ZoneModel> {
        let settings = planned.settings(config.token_wo.into_known());
        let child = planned.call(cx, "create", |parent| parent.add_child(&settings)).await?;
        planned.observed(cx, child)
    }

    async fn update(
        &self,
        cx: &Context<Glebe>,
        prior: ZoneModel,
        planned: ZoneModel,
        config: ZoneModel,
        _: Checkpoint<ZoneModel>,
    ) -> Result<ZoneModel> {
        let settings = planned.settings(config.token_wo.into_known().filter(|_| planned.needs_token_after(&prior)));

        let name = prior.find(cx, "update").await?.ok_or_else(|| no_longer_exists(&prior.title()))?.name;
        let child = prior.call(cx, "update", |parent| parent.change_child(&name, &settings)).await?;
        planned.observed(cx, child)
    }

    async fn delete(&self, cx: &Context<Glebe>, prior: ZoneModel) -> Result<()> {
        let Some(Child { name, .. }) = prior.find(cx, "destroy").await? else { return Ok(()) };
        let (name, force) = (name.as_str(), prior.force_destroy == Attr::Known(true));
        prior
            .call(cx, "destroy", |parent| async move {
                parent
                    .delete_child(name, force)
                    .await
                    .or_else(|fault| if fault.code == Code::Unknown { Ok(()) } else { Err(fault) })
            })
            .await
    }

    async fn read(&self, cx: &Context<Glebe>, state: ZoneModel) -> Result<Option<ZoneModel>> {
        match state.find(cx, "refresh").await? {
            Some(child) => state.observed(cx, child).map(Some),
            None => cx.provider().confirm_gone(&reading(cx), &state.site, &state.title(), false).await.map(|()| None),
        }
    }

    async fn import(&self, cx: &Context<Glebe>, id: &str) -> Result<ZoneModel> {
        let wanted = ZoneModel { name: id.trim().into(), ..ZoneModel::default() };
        let all = wanted.call(cx, "import", Client::children).await?;
        let names = all.iter().map(|child| child.name.as_str());
        let missing = || Diagnostic::error(format!("There is no {}", wanted.title()), suggest(id, names));
        let child = all
            .iter()
            .find(|child| [&child.name, &child.id].iter().any(|key| *key == id.trim()))
            .ok_or_else(missing)?;
        wanted.clone().observed(cx, child.clone())
    }
}
