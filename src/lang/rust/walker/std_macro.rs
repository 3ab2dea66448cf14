//! The library macros that are interpreted on the values of their arguments.

use crate::interpreter::{Interpreter, Value};
use crate::trace::InstructionId;

/// Returns `None` unless `name` is the `izip` of itertools.
pub fn zip_macro_arguments(
    core: &mut Interpreter,
    name: &str,
    arguments: &[Value],
) -> Option<Value> {
    (name == "izip" && arguments.len() > 1).then(|| core.zip_collections(arguments))
}

/// Records the known text of the result `id` of `format!`. The variables that its string captures
/// are the last of `arguments`.
pub fn record_format_string(core: &mut Interpreter, id: InstructionId, arguments: &[Value]) {
    let [Value::Scalar(format), values @ ..] = arguments else { return };
    let Some(format) = core.trace.as_text(*format).map(|it| it.replace("{{", "")) else { return };
    let mut pieces = format.split('{');
    let mut parts =
        Vec::from_iter(pieces.next().map(|it| Value::Scalar(core.trace.create_text(it))));
    let placeholders = Vec::from_iter(pieces.filter_map(|piece| piece.split_once('}')));
    let is_positional = |placeholder: &str| placeholder.split(':').next() == Some("");
    let positional_count = placeholders.iter().filter(|it| is_positional(it.0)).count();
    let (positional, named) = values.split_at(positional_count.min(values.len()));
    // A name may also be a constant, or be used twice.
    let named = if values.len() == placeholders.len() { named } else { &[] };
    let (mut positional, mut named) = (positional.iter(), named.iter());
    for (placeholder, text) in placeholders {
        let value = if is_positional(placeholder) { positional.next() } else { named.next() };
        parts.push(value.cloned().unwrap_or_else(|| core.create_untyped()));
        parts.push(Value::Scalar(core.trace.create_text(text)));
    }
    core.record_concatenation(id, &parts);
}
