//! A zone's settings, from flags, then the environment, then a file.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use glebe_core::Error;
use glebe_core::text::{lookalike_in, parse_duration, suggest};
use glebe_placement::{Capabilities, Strategy};
use glebe_zone::amqp::Exchange;
use glebe_zone::{Database, Keying, Ratios, Settings, Tls};
use serde::Deserialize;

use super::history;

pub const DEFAULT_EXCHANGE: &str = "glebe_reports";
const DEFAULT_RATE: NonZeroU32 = NonZeroU32::new(2000).unwrap();

/// Each has the same name in the file, with `_` for `-`.
#[derive(Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// What the zone calls itself [default: glebe]
    #[arg(long)]
    name: Option<String>,
    /// The folder of its first admin's token, its key and its SQLite store [default: .zone]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Where to serve; port 0 takes a free one [default: 127.0.0.1:7440]
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<SocketAddr>,
    /// The profile of a site whose hosts it fills; repeat it for several
    #[arg(long = "site", value_name = "PROFILE")]
    sites: Vec<String>,
    /// What holds for all its hosts and all below it, such as region=eu or 'os=linux;windows'
    #[arg(long = "capability", visible_alias = "capabilities", value_name = "KEY=VALUE")]
    capabilities: Vec<String>,
    /// A site's own name for something, such as template:debian12=deb12-v3; also network, cluster and storage
    #[arg(long, value_name = "KIND:OURS=THEIRS")]
    map: Vec<String>,
    /// A postgres:// URL, which lets several replicas serve one zone; keep a password out of the arguments
    #[arg(long, value_name = "URL", env = "GLEBE_ZONE_DATABASE", hide_env_values = true)]
    database: Option<String>,
    /// A file with the key that seals the store's secrets, the same on every replica [default: zone.key, in its folder]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// If that key is lost, give up the running jobs and the children's tokens; needed for one start
    #[arg(long)]
    #[serde(skip)]
    forget_secrets: bool,
    /// How often sites are surveyed, children polled and reports due [default: 15s]
    #[arg(long, value_name = "TIME")]
    report_interval: Option<String>,
    /// Virtual CPUs for each real thread [default: 4]
    #[arg(long, value_name = "RATIO")]
    cpu_ratio: Option<f64>,
    /// The same for memory [default: 1]
    #[arg(long, value_name = "RATIO")]
    memory_ratio: Option<f64>,
    /// The same for free storage [default: 1]
    #[arg(long, value_name = "RATIO")]
    disk_ratio: Option<f64>,
    /// spread takes the host with the most free memory, pack the one with the least [default: spread]
    #[arg(long)]
    strategy: Option<Strategy>,
    /// Whether children and tokens can be managed [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    allow_admin_api: Option<bool>,
    /// Whether requests go on to children [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    enable_zone_routing: Option<bool>,
    /// The most requests per second for one token [default: 2000]
    #[arg(long, value_name = "N")]
    rate_limit: Option<NonZeroU32>,
    /// A PEM file of its certificate, followed by any intermediate ones
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// A PEM file of its private key
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// Serve without TLS beyond loopback
    #[arg(long)]
    allow_plain_http: bool,
    /// Also take reports from this broker; keep a password out of the arguments
    #[arg(long, value_name = "URL", env = "GLEBE_AMQP_URL", hide_env_values = true)]
    amqp_url: Option<String>,
    /// The fan-out exchange of this zone's reports [default: glebe_reports]
    #[arg(long, value_name = "NAME")]
    amqp_exchange: Option<String>,
    /// Use amqp:// beyond loopback
    #[arg(long)]
    allow_plain_amqp: bool,
    /// Where its VMs' history is kept: a folder, s3://BUCKET/PREFIX, or off [default: history, in its folder]
    #[arg(long, value_name = "PLACE")]
    history: Option<PathBuf>,
    /// The address of that bucket's server [default: $AWS_ENDPOINT_URL, or else Amazon's]
    #[arg(long, value_name = "URL")]
    history_endpoint: Option<String>,
    /// Use an http:// endpoint beyond loopback
    #[arg(long)]
    allow_plain_s3: bool,
    /// How often its VMs are sampled [default: 1m]
    #[arg(long, value_name = "TIME")]
    sample_interval: Option<String>,
    /// The identity that a site had before it got a new address; needed for one start
    #[arg(long, value_name = "IDENTITY")]
    moved_from: Vec<String>,
}

/// Those of the settings that lead to a zone's store.
#[derive(Args)]
#[group(skip)]
pub struct StoreOptions {
    /// The zone's TOML file of settings; flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The zone's folder [default: .zone]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Its postgres:// URL; keep a password out of the arguments
    #[arg(long, value_name = "URL", env = "GLEBE_ZONE_DATABASE", hide_env_values = true)]
    database: Option<String>,
}

impl StoreOptions {
    pub fn read(self) -> Result<(PathBuf, Database, Keying)> {
        let file = self.config.as_deref().map(Options::read).transpose()?.unwrap_or_default();
        Ok(Options { dir: self.dir, database: self.database, ..Options::default() }.over(file).store())
    }
}

/// Names the line and its key, and says what serde expected in a user's words.
fn mistake(path: &Path, text: &str, error: &toml_edit::de::Error) -> Error {
    let line = text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count();
    let at = |message: &str| Error::invalid(format!("{}:{}: {message}", path.display(), line + 1));
    let command = Options::augment_args(clap::Command::new(""));
    let keys = || command.get_arguments().map(|it| it.get_id().as_str()).filter(|key| *key != "forget_secrets");
    let written = text.lines().nth(line).unwrap_or_default();
    let key = written.split('=').next().unwrap_or_default().trim();
    let message = if error.message().contains("://") { "a URL cannot stand here" } else { error.message().trim() };
    if let Some((unknown, _)) = message.strip_prefix("unknown field `").and_then(|rest| rest.split_once('`')) {
        return at(&format!("unknown key `{unknown}`")).with_hint(suggest(unknown, keys()));
    }
    let wanted = match message.rsplit_once(", expected ").map(|(_, expected)| expected) {
        Some("f64") => "a number, without quotes",
        Some("a nonzero u32") => "a whole number above 0",
        Some("a boolean") => "true or false, without quotes",
        Some("a sequence") => r#"a list, such as ["a", "b"]"#,
        Some("a string") if key.ends_with("interval") => r#"a time in quotes, such as "30s""#,
        Some("a string" | "path string") => "text in quotes",
        _ => return lookalike_in(written).into_iter().fold(at(message), Error::with_hint),
    };
    if keys().any(|known| known == key) { at(&format!("`{key}` must be {wanted}")) } else { at(message) }
}

impl Options {
    /// A relative path in the file starts at its folder. No error quotes a line, which may hold a password.
    pub fn read(path: &Path) -> Result<Self> {
        let text = glebe_core::text::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut options: Self = toml_edit::de::from_str(&text).map_err(|error| mistake(path, &text, &error))?;
        let folder = options.history.as_mut().filter(|place| history::is_folder(place));
        let files = [&mut options.dir, &mut options.key_file, &mut options.tls_cert, &mut options.tls_key];
        for file in files.into_iter().flatten().chain(folder) {
            *file = glebe_core::profile::locate(path, file);
        }
        Ok(options)
    }

    /// These, with their gaps filled from `base`.
    pub fn over(self, base: Self) -> Self {
        macro_rules! layer {
            ($($single:ident),+; $($list:ident),+; $($switch:ident),+) => {
                Self {
                    $($single: self.$single.or(base.$single),)+
                    $($list: if self.$list.is_empty() { base.$list } else { self.$list },)+
                    $($switch: self.$switch || base.$switch,)+
                }
            };
        }
        layer!(
            name, dir, listen, database, report_interval, cpu_ratio, memory_ratio, disk_ratio, strategy, allow_admin_api,
            enable_zone_routing, rate_limit, tls_cert, tls_key, amqp_url, amqp_exchange, history, history_endpoint,
            sample_interval, key_file;
            sites, capabilities, map, moved_from;
            allow_plain_http, allow_plain_amqp, allow_plain_s3, forget_secrets
        )
    }

    /// The folder, the database and the key.
    pub fn store(&self) -> (PathBuf, Database, Keying) {
        let database = self.database.clone().map_or(Database::Sqlite, |url| Database::Postgres(url.into()));
        let keying = Keying { file: self.key_file.clone(), may_forget_secrets: self.forget_secrets };
        (self.dir.clone().unwrap_or_else(|| ".zone".into()), database, keying)
    }

    pub fn settings(self) -> Result<Settings> {
        let (folder, database, keying) = self.store();
        ensure!(self.tls_cert.is_some() == self.tls_key.is_some(), "give both --tls-cert and --tls-key, or neither");
        let exchange = self.amqp_exchange.as_deref().unwrap_or(DEFAULT_EXCHANGE);
        let exchange = self
            .amqp_url
            .filter(|url| !url.is_empty())
            .map(|url| Exchange::new(&url.into(), exchange, self.allow_plain_amqp));
        let place = self.history.unwrap_or_else(|| folder.join("history"));
        let history = history::location(&place, self.history_endpoint, self.allow_plain_s3);
        Ok(Settings {
            name: self.name.unwrap_or_else(|| "glebe".into()),
            folder,
            database,
            keying,
            listen: self.listen.unwrap_or_else(|| ([127, 0, 0, 1], 7440).into()),
            tls: self.tls_cert.zip(self.tls_key).map(|(certificate, key)| Tls { certificate, key }),
            allow_plain_http: self.allow_plain_http,
            sites: self.sites.iter().map(|name| crate::site::source(name)).collect::<Result<_, _>>()?,
            moved_from: self.moved_from,
            mappings: self
                .map
                .iter()
                .map(|text| text.parse())
                .collect::<Result<_, String>>()
                .map_err(anyhow::Error::msg)
                .context("`map` is wrong")?,
            capabilities: Capabilities::parse(&self.capabilities)?,
            interval: parse_duration(self.report_interval.as_deref().unwrap_or("15s"))
                .context("`report_interval` is wrong")?,
            ratios: Ratios {
                cpu: self.cpu_ratio.unwrap_or(4.0),
                memory: self.memory_ratio.unwrap_or(1.0),
                disk: self.disk_ratio.unwrap_or(1.0),
            },
            strategy: self.strategy.unwrap_or_default(),
            allow_admin_api: self.allow_admin_api.unwrap_or(true),
            enable_zone_routing: self.enable_zone_routing.unwrap_or(true),
            rate_limit: self.rate_limit.unwrap_or(DEFAULT_RATE),
            exchange: exchange.transpose()?,
            history: history.context("`history` is wrong")?,
            sample_interval: parse_duration(self.sample_interval.as_deref().unwrap_or("1m"))
                .context("`sample_interval` is wrong")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_names_its_key_and_what_belongs_there() {
        let cases = [
            ("cpu_ratio = '2.5'", "`cpu_ratio` must be a number, without quotes"),
            ("rate_limit=0", "`rate_limit` must be a whole number above 0"),
            ("capabilities = 'region=eu'", "`capabilities` must be a list"),
            ("report_interval = 30", "`report_interval` must be a time in quotes"),
            ("allow_plain_http = 'yes'", "`allow_plain_http` must be true or false"),
            ("dir = 1", "`dir` must be text in quotes"),
            ("site = ['x']", "unknown key `site` Did you mean `sites`"),
            ("sites = 'postgres://a:s3cret@b'", "a URL cannot stand here"),
        ];
        for (line, expected) in cases {
            let text = format!("name = 'eu'\n{line}\n");
            let error = mistake(Path::new("z.toml"), &text, &toml_edit::de::from_str::<Options>(&text).err().unwrap());
            let said = format!("{error} {}", error.hint().unwrap_or_default());
            assert!(said.starts_with(&format!("z.toml:2: {expected}")), "{said}");
        }
        let pasted = "name =\u{a0}'eu'";
        let error = mistake(Path::new("z.toml"), pasted, &toml_edit::de::from_str::<Options>(pasted).err().unwrap());
        assert!(error.hint().unwrap().contains("no-break space"));
    }
}
