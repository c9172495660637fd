//! Sets the template engine up to behave like Ansible's, and runs one template on it.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{StringInput, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value};

use super::{
    dialect, filters, json_query, lists, lookups, methods, mutable, network, parsing, predicates, printing, regex,
    vlans,
};
use crate::limits;

/// A template up to this length fits the stack of any thread.
const SHORT_TEMPLATE_BYTES: usize = 400;
/// Address space only: pages that are never touched cost nothing.
const LONG_TEMPLATE_STACK_BYTES: usize = 256 << 20;
/// A guess, since the engine does not tell what a failed template has spent.
const FAILURE_STEPS: u64 = 20;

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    // Without it, an error does not say which name was undefined.
    environment.set_debug(true);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(limits::TEMPLATE_STEPS));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment
        .set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build().unwrap_or_default());
    environment.set_formatter(print);
    environment.set_unknown_method_callback(methods::call);
    environment.set_recursion_limit(limits::NESTING);
    // It prints every variable.
    environment.remove_global("debug");
    filters::register(&mut environment);
    json_query::register(&mut environment);
    lists::register(&mut environment);
    lookups::register(&mut environment);
    mutable::register(&mut environment);
    network::register(&mut environment);
    parsing::register(&mut environment);
    predicates::register(&mut environment);
    printing::register(&mut environment);
    regex::register(&mut environment);
    vlans::register(&mut environment);
    environment
});

/// What a template has printed with `{{ }}`.
#[derive(Default)]
struct Printed {
    count: usize,
    last: Value,
    last_text: String,
}

/// The result of a template, and the steps that it took. One that prints a single value gives that value, not its text.
pub(super) fn render(template: &str, scope: &Value) -> (Result<Value, Error>, u64) {
    if template.len() <= SHORT_TEMPLATE_BYTES {
        return run_as_ansible(template, scope);
    }
    // The compiler recurses once for each operator in a chain, and sets itself no limit.
    std::thread::scope(|threads| {
        let builder = std::thread::Builder::new().stack_size(LONG_TEMPLATE_STACK_BYTES);
        let thread = builder.spawn_scoped(threads, || run_as_ansible(template, scope));
        let outcome = thread.ok().and_then(|thread| thread.join().ok());
        outcome.unwrap_or_else(|| (Err(invalid("no thread could be started for it")), FAILURE_STEPS))
    })
}

fn run_as_ansible(template: &str, scope: &Value) -> (Result<Value, Error>, u64) {
    let template = dialect::with_literal_backslashes(template);
    let template = &*dialect::with_changeable_values(&template);
    let outcome = run(template, scope);
    let is_undefined = outcome.0.as_ref().is_err_and(|error| error.kind() == ErrorKind::UndefinedError);
    is_undefined
        .then(|| dialect::with_optional_paths(template))
        .flatten()
        .map_or(outcome, |template| run(&template, scope))
}

fn run(template: &str, scope: &Value) -> (Result<Value, Error>, u64) {
    let captured = match ENVIRONMENT.template_from_str(template).and_then(|template| template.render_captured(scope)) {
        Ok(captured) => captured,
        Err(error) => {
            return (Err(name_culprit(name_undefined_operand(error, template, scope), template)), FAILURE_STEPS);
        }
    };
    let (output, state) = (captured.output(), captured.state());
    // What was printed may have grown since.
    let printed = state.get_extension::<Printed>().filter(|_| template.contains(mutable::THAW));
    if let Some(Err(error)) = printed.map(|printed| check(state, &printed.last, 0)) {
        return (Err(error), FAILURE_STEPS);
    }
    let result = match state.get_extension::<Printed>() {
        // A list in a block scalar is followed by the block's newline, and may follow what a `set` block has printed.
        Some(Printed { last, last_text, .. }) if is_collection(last) && output.trim() == last_text => last.clone(),
        Some(Printed { count: 1, last, last_text }) if last.as_str().is_none() && output == last_text => last.clone(),
        _ => output.into(),
    };
    (Ok(result), state.fuel_levels().map_or(0, |(spent, _)| spent))
}

/// Gives an error that has only a kind the piece of the template at which it arose.
fn name_culprit(error: Error, template: &str) -> Error {
    let is_bare = error.detail().is_none() && error.kind() != ErrorKind::UndefinedError;
    match error.range().and_then(|range| template.get(range)).filter(|_| is_bare) {
        Some(piece) => Error::new(error.kind(), format!("in `{piece}`")),
        None => error,
    }
}

/// The engine takes `missing + 1` for a clash of types, and does not say what is missing.
fn name_undefined_operand(error: Error, template: &str, scope: &Value) -> Error {
    let is_clash = |detail: &str| detail.contains("operator on unsupported types") && detail.contains("undefined");
    if !error.detail().is_some_and(is_clash) {
        return error;
    }
    let used = ENVIRONMENT.template_from_str(template).map(|template| template.undeclared_variables(false));
    let is_missing = |name: &String| {
        ENVIRONMENT.globals().all(|(global, _)| global != name)
            && scope.get_attr(name).is_ok_and(|it| it.is_undefined())
    };
    let missing = used.into_iter().flatten().filter(is_missing).min();
    let operand = missing.map_or_else(|| "an operand".into(), |name| format!("`{name}`"));
    Error::new(ErrorKind::UndefinedError, format!("{operand} is undefined"))
}

pub(super) fn invalid(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.into())
}

pub(super) fn is_collection(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map)
}

/// The error for an undefined value. Reading it as a string is the way to have the engine name it.
pub(super) fn undefined(state: &State, value: &Value) -> Error {
    StringInput::new(state, value).err().unwrap_or_else(|| ErrorKind::UndefinedError.into())
}

/// Refuses a value that is undefined anywhere inside, too deep or too large, before anything recurses into it.
pub(super) fn check(state: &State, value: &Value, depth: usize) -> Result<(), Error> {
    state.consume_fuel(1 + value.as_str().map_or(0, |text| text.len() as u64 / 64))?;
    if value.is_undefined() {
        return Err(undefined(state, value));
    }
    if depth > limits::NESTING {
        return Err(invalid(format!("the value is nested more than {} levels deep", limits::NESTING)));
    }
    if is_collection(value) {
        for item in value.try_iter()?.checked() {
            let item = item?;
            check(state, &item, depth + 1)?;
            if value.kind() == ValueKind::Map {
                check(state, &value.get_item(&item)?, depth + 1)?;
            }
        }
    }
    Ok(())
}

fn print(output: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    if is_collection(value) {
        check(state, value, 0)?;
    }
    let text = if value.is_none() { String::new() } else { value.to_string() };
    let printed = state.get_or_insert_extension_with(Printed::default);
    // `{{ list.append(1) }}` prints nothing, and does not stand in the way of the one value that is printed.
    if !value.is_none() || printed.count == 0 {
        let count = if printed.last.is_none() { 1 } else { printed.count + 1 };
        *printed = Printed { count, last: value.clone(), last_text: text.clone() };
    }
    Ok(output.write_str(&text)?)
}
