//! Evaluates `format!` and the other macros that build strings or key-value pairs.

use super::interpreter::Interpreter;
use super::object::Value;
use crate::jobs::configuration::UNKNOWN;
use crate::jobs::keys;
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Macro, Path};
use crate::source::Location;

impl<'w> Interpreter<'_, 'w> {
    pub fn eval_macro(&mut self, call: &'w Macro, location: Location) -> Value<'w> {
        let args = call.args.as_deref().unwrap_or_default();
        let values = self.eval_arguments(args);
        let follows_arrow = |arg: &Expr| self.get_source_before(arg.span).ends_with("=>");
        match call.path.last() {
            "format" | "format_args" | "formatcp" => self.eval_format(args, &values, location),
            "concat" | "concatcp" => join_strings(&values, "", location),
            "write" if let [before @ Value::String(..), rest @ ..] = &values[..] => {
                let parts = [before.clone(), self.eval_format(&args[1..], rest, location)];
                self.assign_place(&args[0], join_strings(&parts, "", location), location);
                self.create_unknown()
            }
            "write" | "writeln" if !args.is_empty() => {
                self.havoc_place(&args[0]);
                self.create_unknown()
            }
            "cmd" => self.create_list(values),
            // A map literal such as `hashmap! { key => value }`.
            _ if args.get(1).is_some_and(follows_arrow) => {
                let pairs = args.as_chunks::<2>().0.iter().zip(values.as_chunks::<2>().0);
                let pairs = pairs.map(|(args, pair)| self.widen_key_spans(args, pair.into()));
                self.create_list(pairs.map(|pair| Value::Tuple(pair.into())).collect())
            }
            _ => self.create_unknown(),
        }
    }

    fn eval_format(
        &mut self,
        args: &[Expr],
        values: &[Value<'w>],
        location: Location,
    ) -> Value<'w> {
        let Some(Value::String(template, _)) = values.first() else { return self.create_unknown() };
        let (mut parts, mut rest, mut position) = (Vec::new(), &**template, 0);
        while let Some(brace) = rest.find(['{', '}']) {
            let (brace_text, after) = rest[brace..].split_at(1);
            parts.push(Value::new_string(&rest[..brace], location));
            if let Some(after) = after.strip_prefix(brace_text) {
                parts.push(Value::new_string(brace_text, location));
                rest = after;
                continue;
            }
            let Some((placeholder, after)) = after.split_once('}') else {
                return self.create_unknown();
            };
            let (name, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            position += usize::from(name.is_empty());
            let value = match name.parse::<usize>() {
                _ if name.is_empty() => values.get(position).cloned(),
                Ok(index) => values[1..].get(index).cloned(),
                Err(_) => Some(self.eval_named_argument(args, values, name, location)),
            };
            let value = value
                .map(|value| self.apply_conversion(&value, "to_string", location).unwrap_or(value));
            let formatted = value.and_then(|value| apply_format_spec(value, spec, location));
            // `join_strings` formats a value that has no text as `UNKNOWN`.
            parts.push(formatted.unwrap_or(Value::Bottom));
            rest = after;
        }
        parts.push(Value::new_string(rest, location));
        let text = join_strings(&parts, "", location);
        self.has_partial_setting |= self.call_stack.len() <= 2
            && keys::contains_pattern(&text.to_text())
            && text.to_text().contains(UNKNOWN);
        text
    }

    /// Evaluates `{name}` in a format string: a `name = value` argument, a variable or a constant.
    fn eval_named_argument(
        &mut self,
        args: &[Expr],
        values: &[Value<'w>],
        name: &str,
        location: Location,
    ) -> Value<'w> {
        let index = args.iter().position(|arg| match arg.kind {
            // A captured variable has the span of the format string.
            ExprKind::Local(slot) if arg.span == args[0].span => self.get_local_name(slot) == name,
            _ => (self.get_source_before(arg.span).strip_suffix('='))
                .and_then(|before| before.trim_end().strip_suffix(name))
                .is_some_and(|before| before.trim_end().ends_with(',')),
        });
        let path = Path { segments: vec![name.into()], args: Vec::new() };
        index.map_or_else(|| self.eval_path(&path, location), |index| values[index].clone())
    }
}

fn apply_format_spec<'w>(value: Value<'w>, spec: &str, location: Location) -> Option<Value<'w>> {
    match (&value, spec) {
        (_, "") | (Value::Int(_), "?") => Some(value),
        (Value::Float(number), _) => {
            let decimals = spec.strip_prefix('.')?.parse::<u8>().ok()?.into();
            Some(Value::new_string(&format!("{number:.decimals$}"), location))
        }
        _ => None,
    }
}

/// Concatenates `parts`. If one is a key that comes from outside `location`, such as a caller's
/// argument, the result has the location of that key.
pub fn join_strings<'w>(parts: &[Value<'w>], separator: &str, location: Location) -> Value<'w> {
    let key_location = parts.iter().find_map(Value::as_key).map(|(_, location)| location);
    let text = parts.iter().map(Value::to_text).collect::<Vec<_>>().join(separator);
    Value::new_string(&text, key_location.filter(|&it| !location.contains(it)).unwrap_or(location))
}
