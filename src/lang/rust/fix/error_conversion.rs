//! Whether `?` converts an engine's error to the error type of a function.

use crate::lang::rust::resolve::{Module, Namespace, PathResolution, Program};
use crate::lang::rust::stdlib::CATCH_ALL_ERRORS;
use crate::lang::rust::syntax::ir::{Path, Type, TypeDefKind};
use crate::source::Name;
use crate::symbols::TypeId;

/// Limits the expansion of aliases, which may be cyclic.
const MAX_ALIAS_DEPTH: u32 = 8;

pub struct ErrorConversion<'w> {
    pub program: &'w Program<'w>,
    /// The path suffixes of the engine's error and of its `Result` aliases.
    pub errors: &'w [Name],
}

impl<'w> ErrorConversion<'w> {
    /// Whether `ty` is a `Result` whose error type the engine's error converts to.
    pub fn is_compatible_result(&self, mut module: Module, mut ty: &'w Type) -> bool {
        // The second type argument of the outermost alias that has one is the error type.
        let mut is_error_compatible = None;
        for depth in 0.. {
            let Type::Path(path) = ty else { break };
            let check_argument =
                || Some(self.is_compatible_error(module, path.args.get(1)?, depth));
            is_error_compatible = is_error_compatible.or_else(check_argument);
            match self.resolve_path(module, path) {
                PathResolution::Type(id) if let Some(target) = self.expand_alias(id, depth) => {
                    (module, ty) = target;
                }
                PathResolution::External(external) if path.last().ends_with("Result") => {
                    return is_error_compatible
                        .unwrap_or_else(|| self.is_compatible_path(&external));
                }
                _ => break,
            }
        }
        false
    }

    fn is_compatible_error(&self, module: Module, ty: &Type, depth: u32) -> bool {
        let Type::Path(path) = ty else { return false };
        match (self.resolve_path(module, path), &path.args[..]) {
            (PathResolution::External(_), [Type::Dyn(bounds)]) if path.last() == "Box" => {
                let is_error_trait = |bound| match self.resolve_path(module, bound) {
                    PathResolution::External(external) => has_suffix(&external, "error::Error"),
                    _ => false,
                };
                let has_bound = |name| bounds.iter().any(|bound| bound.last() == name);
                bounds.iter().any(is_error_trait) && has_bound("Send") == has_bound("Sync")
            }
            (PathResolution::External(external), _) => self.is_compatible_path(&external),
            (PathResolution::Type(id), _) => match self.expand_alias(id, depth) {
                Some((module, target)) => self.is_compatible_error(module, target, depth + 1),
                None => self.has_from_impl(id),
            },
            _ => false,
        }
    }

    /// Whether a workspace type has a `From` for the error, explicit or derived with `#[from]`.
    fn has_from_impl(&self, id: TypeId) -> bool {
        let program = self.program;
        let is_error = |name: &str| self.errors.iter().any(|error| error == name);
        let mut explicit = program
            .iter_impls(id)
            .filter_map(|it| program.get_impl_header(it)?.implements.as_ref());
        let text =
            &program.get_source_file(id.unit).text[program.get_type_item(id).span.to_range()];
        let mut derived = text.split("#[from]").skip(1).filter_map(|field| {
            field.split([')', ',', '}']).next()?.rsplit(':').next().map(str::trim)
        });
        derived.any(is_error)
            || explicit.any(|implemented| {
                implemented.last() == "From"
                    && matches!(&implemented.args[..], [Type::Path(from)] if is_error(from.last()))
            })
    }

    fn is_compatible_path(&self, path: &[Name]) -> bool {
        self.errors.iter().map(Name::as_str).chain(CATCH_ALL_ERRORS).any(|it| has_suffix(path, it))
    }

    fn resolve_path(&self, module: Module, path: &Path) -> PathResolution {
        self.program.resolve_path(module, &path.segments, Namespace::Type)
    }

    fn expand_alias(&self, id: TypeId, depth: u32) -> Option<(Module, &'w Type)> {
        let program = self.program;
        let TypeDefKind::Alias(target) = &program.get_type_definition(id)?.kind else {
            return None;
        };
        (depth < MAX_ALIAS_DEPTH).then_some((program.get_type_module(id), target))
    }
}

fn has_suffix(path: &[Name], suffix: &str) -> bool {
    let mut segments = path.iter().rev();
    suffix.rsplit("::").all(|name| segments.next().is_some_and(|segment| segment == name))
}
