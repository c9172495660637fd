//! A small provider that keeps each `toy_box` as a file in a directory. The tests drive it through real clients.
//!
//! The `fault` argument makes a box misbehave on purpose.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, io};

use glebe_tfplugin::{
    Attr, Block, Checkpoint, Context, DataSource, Diagnostic, Diagnostics, Migration, Path, Provider, Resource, Result,
    ServeError, Server, block, object,
};
use serde_json::{Map, Value};

block! {
    /// Keeps boxes as files.
    struct ToyConfig {
        /// Where the files are.
        required directory: String,
    }

    /// A box.
    struct BoxModel {
        /// The name of its file.
        computed id: String,
        /// Fixes the id at creation.
        required name: String,
        /// What the file holds.
        optional content: String,
        /// Defaults to 1.
        optional_computed size: i64,
        /// Free text.
        optional labels: Vec<Attr<String>>,
        /// Refuses destruction and replacement.
        optional protected: bool,
        /// `panic`, `error` or `hang`, once the file is written.
        optional fault: String,
        /// What the last apply did.
        computed receipt: Receipt,
        /// What is inside.
        blocks item: Item,
        /// Keeps the box shut.
        block lock: Lock,
    }

    struct Item {
        required name: String,
        optional count: i64,
        computed id: String,
    }

    struct Lock {
        sensitive hint: String,
        /// Written to the file `<id>.code`.
        write_only code_wo: String,
    }

    /// Looks into a box.
    struct PeekModel {
        required name: String,
        computed content: String,
    }
}

object! {
    struct Receipt {
        actions: Vec<String>,
        /// Never filled in, so it is stored as null.
        signature: String,
    }
}

#[derive(Default)]
struct Toy {
    directory: OnceLock<PathBuf>,
}

impl Provider for Toy {
    type Config = ToyConfig;

    fn validate(&self, config: &ToyConfig, diagnostics: &mut Diagnostics) {
        refuse_empty(&config.directory, Path::root("directory"), diagnostics);
    }

    async fn configure(&self, config: ToyConfig, _: &tokio_util::sync::CancellationToken) -> Result<()> {
        let directory = self.directory.get_or_init(|| text(&config.directory).into());
        fs::create_dir_all(directory).map_err(failed)
    }
}

impl Toy {
    fn file(&self, name: &str) -> PathBuf {
        self.directory.get().cloned().unwrap_or_default().join(name)
    }

    async fn store(
        cx: &Context<Self>,
        planned: BoxModel,
        config: BoxModel,
        checkpoint: Checkpoint<BoxModel>,
    ) -> Result<BoxModel> {
        let items = planned.item.items().iter();
        let observed = BoxModel {
            id: planned.name.clone(),
            item: Attr::Known(items.map(|item| Item { id: item.name.clone(), ..Item::default() }).collect()),
            ..BoxModel::default()
        };
        let state = planned.fill_unknowns(&observed);
        let file = cx.provider().file(text(&state.id));
        fs::write(&file, text(&state.content)).map_err(failed)?;
        checkpoint.save(state.clone());
        if let Some(code) = config.lock.known().and_then(|lock| lock.code_wo.known()) {
            fs::write(file.with_extension("code"), code).map_err(failed)?;
        }
        let fault = text(&state.fault);
        assert_ne!(fault, "panic", "the box fell apart");
        match fault {
            "error" => Err(Diagnostic::error("The box jammed", "As asked.").into()),
            "hang" => {
                cx.stop().cancelled().await;
                Err(Diagnostic::error("The box was interrupted", "It is half made.").into())
            }
            _ => Ok(state),
        }
    }
}

struct BoxResource;

impl Resource<Toy> for BoxResource {
    const NAME: &'static str = "toy_box";
    const MIGRATIONS: &'static [Migration] = &[title_becomes_name, size_becomes_a_number];
    type Model = BoxModel;

    fn validate(&self, config: &BoxModel, diagnostics: &mut Diagnostics) {
        for (index, item) in config.item.items().iter().enumerate() {
            refuse_empty(&item.name, Path::root("item").index(index).attr("name"), diagnostics);
        }
    }

    fn reopen(&self, _: &Toy, state: BoxModel) -> BoxModel {
        BoxModel { receipt: Attr::Null, ..state }
    }

    fn replace_note(&self, prior: &BoxModel) -> Option<String> {
        is_protected(prior).then(|| text(&prior.id).to_owned())
    }

    async fn plan_create(&self, _: &Context<Toy>, config: BoxModel, replacing: Option<String>) -> Result<BoxModel> {
        match replacing {
            Some(id) => Err(refusal("replace", &id)),
            None => Ok(with_receipt(plan(config, Attr::Unknown), "create")),
        }
    }

    async fn plan_update(&self, cx: &Context<Toy>, prior: BoxModel, config: BoxModel) -> Result<BoxModel> {
        if config.name != prior.name {
            cx.warn(Diagnostic::warning("The file keeps its name", "Ids never change.").at(Path::root("name")));
        }
        let planned = plan(config, prior.id.clone());
        let unchanged = planned.clone().fill_unknowns(&prior) == prior;
        Ok(if unchanged { prior } else { with_receipt(planned, "update") })
    }

    async fn plan_destroy(&self, _: &Context<Toy>, prior: BoxModel) -> Result<()> {
        if is_protected(&prior) { Err(refusal("destroy", text(&prior.id))) } else { Ok(()) }
    }

    async fn create(
        &self,
        cx: &Context<Toy>,
        planned: BoxModel,
        config: BoxModel,
        checkpoint: Checkpoint<BoxModel>,
    ) -> Result<BoxModel> {
        Toy::store(cx, planned, config, checkpoint).await
    }

    async fn update(
        &self,
        cx: &Context<Toy>,
        _prior: BoxModel,
        planned: BoxModel,
        config: BoxModel,
        checkpoint: Checkpoint<BoxModel>,
    ) -> Result<BoxModel> {
        Toy::store(cx, planned, config, checkpoint).await
    }

    async fn delete(&self, cx: &Context<Toy>, prior: BoxModel) -> Result<()> {
        fs::remove_file(cx.provider().file(text(&prior.id))).map_err(failed)
    }

    async fn read(&self, cx: &Context<Toy>, state: BoxModel) -> Result<Option<BoxModel>> {
        match fs::read_to_string(cx.provider().file(text(&state.id))) {
            Ok(content) if content == text(&state.content) => Ok(Some(state)),
            Ok(content) => Ok(Some(BoxModel { content: content.into(), ..state })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

    async fn import(&self, _: &Context<Toy>, id: &str) -> Result<BoxModel> {
        if id.contains('/') {
            return Err(Diagnostic::error("Not the id of a box", "An id has no slash.").into());
        }
        Ok(BoxModel { id: id.into(), name: id.into(), size: 1.into(), ..BoxModel::default() })
    }
}

fn title_becomes_name(stored: &mut Map<String, Value>) -> std::result::Result<(), String> {
    let title = stored.remove("title").unwrap_or_default();
    stored.insert("name".into(), title);
    Ok(())
}

fn size_becomes_a_number(stored: &mut Map<String, Value>) -> std::result::Result<(), String> {
    if let Some(Value::String(text)) = stored.get("size") {
        let size: i64 = text.parse().map_err(|_| "`size` is not a number")?;
        stored.insert("size".into(), size.into());
    }
    Ok(())
}

struct Peek;

impl DataSource<Toy> for Peek {
    const NAME: &'static str = "toy_peek";
    type Model = PeekModel;

    fn validate(&self, config: &PeekModel, diagnostics: &mut Diagnostics) {
        refuse_empty(&config.name, Path::root("name"), diagnostics);
    }

    async fn read(&self, cx: &Context<Toy>, config: PeekModel) -> Result<PeekModel> {
        let content = fs::read_to_string(cx.provider().file(text(&config.name))).map_err(failed)?;
        Ok(PeekModel { content: content.into(), ..config })
    }
}

fn plan(mut config: BoxModel, id: Attr<String>) -> BoxModel {
    for item in config.item.known_mut().into_iter().flatten() {
        item.id = Attr::Unknown;
    }
    // Write-only values are null in the prior state, and must not count as a change.
    if let Some(lock) = config.lock.known_mut() {
        lock.code_wo = Attr::Null;
    }
    BoxModel { id, size: config.size.or(1.into()), ..config }
}

fn with_receipt(planned: BoxModel, action: &str) -> BoxModel {
    let receipt = Receipt { actions: vec![action.to_owned()].into(), signature: Attr::Unknown };
    BoxModel { receipt: receipt.into(), ..planned }
}

fn is_protected(state: &BoxModel) -> bool {
    state.protected == Attr::Known(true)
}

fn text(value: &Attr<String>) -> &str {
    value.known().map_or("", String::as_str)
}

fn refuse_empty(value: &Attr<String>, path: Path, diagnostics: &mut Diagnostics) {
    if value.known().is_some_and(String::is_empty) {
        diagnostics.push(Diagnostic::error(format!("Empty {path}"), "Give it a value.").at(path));
    }
}

fn refusal(verb: &str, id: &str) -> Diagnostics {
    Diagnostic::error(format!("Cannot {verb} box {id}"), "It is protected.").into()
}

fn failed(error: io::Error) -> Diagnostics {
    Diagnostic::error("Cannot reach the box", error.to_string()).into()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::result::Result<(), ServeError> {
    Server::new(Toy::default()).resource(BoxResource).data_source(Peek).serve().await
}
