//! The syntax of a DSL's persist, checkpoint mark and action. DSLs that share a model differ in
//! names, receivers and results. The sources, in order, are the method's declaration, the file's
//! other calls and the model.

use super::access_path::{AccessPath, get_stored_value};
use super::chain::{ChainCall, strip_clone};
use super::context::FixContext;
use super::function_code::{FunctionCode, StatementCursor};
use crate::engines::Effect;
use crate::lang::rust::syntax::ir::{self, Expr, ExprKind};
use crate::source::{NameHash, Span};
use crate::symbols::{FunctionId, FunctionTable, Type, TypeId, TypeTable};

/// Builds calls of a DSL that are valid next to the statement `anchor`.
pub struct Dsl<'a, 'w> {
    pub context: &'a FixContext<'w>,
    pub code: &'a FunctionCode<'w>,
    pub anchor: StatementCursor<'w>,
}

pub struct CallSyntax {
    /// What follows the receiver, such as `.count()?`.
    pub call: String,
    pub receiver: Receiver,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Shared,
    Mutable,
    /// The call returns the value to assign back, and may have consumed the old one.
    Replaced,
}

/// A call that the file already makes.
struct Example<'w> {
    link: ChainCall<'w>,
    /// The call, including any `?`, `.await` or `unwrap` that follows it.
    whole: &'w Expr,
    code: FunctionCode<'w>,
}

impl<'w> Dsl<'_, 'w> {
    /// A statement that has `effect` on `access_path`.
    pub fn build_statement(&self, effect: Effect, access_path: &AccessPath) -> Option<String> {
        let CallSyntax { call, receiver } = self.find_call_syntax(effect)?;
        let name = self.code.format_receiver(access_path);
        let left = || {
            self.code
                .find_assignment_target(access_path)
                .filter(|_| !self.code.may_be_borrowed(access_path))
        };
        match receiver {
            Receiver::Shared => Some(format!("{name}{call};")),
            Receiver::Mutable => left().map(|_| format!("{name}{call};")),
            Receiver::Replaced => {
                let is_owned = |left: &&str| access_path.fields.is_empty() && *left == name;
                left().filter(is_owned).map(|left| format!("{left} = {name}{call};"))
            }
        }
    }

    pub fn find_call_syntax(&self, effect: Effect) -> Option<CallSyntax> {
        match self.context.carried.ty {
            Type::UserDefined(id, _) => {
                let program = self.code.program;
                let functions =
                    program.iter_impls(id).flat_map(|it| program.iter_impl_functions(it));
                let mut suitable = functions
                    .filter(|&it| self.is_suitable(effect, &program.get_function(it).name));
                suitable.find_map(|function| self.derive_from_declaration(effect, id, function))
            }
            _ => self.derive_from_examples(effect),
        }
    }

    /// The method with `effect` that the model's own truncation calls.
    fn get_model_method(&self, effect: Effect) -> Option<&'w str> {
        let calls = self.context.lineage.truncation_code.as_deref()?.split('.').skip(1);
        let mut names = calls.filter_map(|call| Some(call.split_once('(')?.0));
        names.find(|name| self.context.get_effect(name) == Some(effect))
    }

    /// Any persist or mark is suitable. An action other than the model's may be costly or write.
    fn is_suitable(&self, effect: Effect, name: &str) -> bool {
        self.context.get_effect(name) == Some(effect)
            && (effect != Effect::Action
                || self.get_model_method(effect).map(NameHash::new) == Some(NameHash::new(name)))
    }

    fn derive_from_declaration(
        &self,
        effect: Effect,
        ty: TypeId,
        id: FunctionId,
    ) -> Option<CallSyntax> {
        let program = self.code.program;
        let (function, signature) = (program.get_function(id), program.get_signature(id)?);
        let owner = program.get_parent_impl(id)?;
        let block = program.get_impl(owner);
        let result = program.get_return_type(id, None);
        let (result, is_fallible) = match &result {
            Some(Type::Optional(inner)) => (Some(&**inner), true),
            other => (other.as_ref(), false),
        };
        let is_accessible = block.trait_name.is_none()
            && block.declared_trait.is_none()
            && (function.is_public
                || id.unit == self.code.id.unit
                    && [0, self.code.function.scope].contains(&block.scope));
        // A generic function may lack the bounds that the method requires of the elements.
        let has_bounds = program
            .get_impl_header(owner)
            .is_some_and(|header| header.generics.iter().any(|generic| !generic.bounds.is_empty()));
        let is_simple = is_accessible
            && !function.is_async
            && !is_fallible
            && signature.params.len() == 1
            && signature.generics.is_empty()
            && (!has_bounds || program.iter_impls(ty).count() == 1);
        let call = if is_simple {
            format!(".{}()", function.name)
        } else {
            let examples = self.find_examples(effect, |name| name == function.name);
            let example = examples.first().filter(|Example { link, .. }| {
                link.is_awaited == function.is_async
                    && link.is_unwrapped == is_fallible
                    && link.method.args.len() + 1 == signature.params.len()
            })?;
            self.copy_call_text(example)?
        };
        let returns_value = matches!(result, Some(Type::UserDefined(it, _)) if *it == ty)
            && !matches!(signature.output.as_ref(), Some(ir::Type::Reference { .. }));
        let receiver = match signature.params.first().filter(|_| signature.has_receiver)?.ty {
            // A mark that returns a value may be an eager truncation.
            ir::Type::Reference { .. } if returns_value && effect != Effect::Persist => {
                Receiver::Replaced
            }
            ir::Type::Reference { is_mutable: false, .. } => Receiver::Shared,
            ir::Type::Reference { is_mutable: true, .. } => Receiver::Mutable,
            _ if returns_value => Receiver::Replaced,
            _ if effect == Effect::Action && program.has_generated_implementation(ty, "Clone") => {
                return Some(CallSyntax {
                    call: format!(".clone(){call}"),
                    receiver: Receiver::Shared,
                });
            }
            _ => return None,
        };
        Some(CallSyntax { call, receiver })
    }

    fn derive_from_examples(&self, effect: Effect) -> Option<CallSyntax> {
        let examples = self.find_examples(effect, |name| self.is_suitable(effect, name));
        let is_on_access_path =
            |it: &&Example| AccessPath::from_expr(strip_clone(&it.link.method.receiver)).is_some();
        let find_statement = |it: &Example<'w>| it.code.find_statement(it.whole.span);
        let is_dropped = |it: &&Example<'w>| {
            effect == Effect::Action
                || find_statement(it).is_some_and(|found| found.span() == it.whole.span)
        };
        let is_stored = |it: &&Example<'w>| {
            find_statement(it)
                .and_then(get_stored_value)
                .is_some_and(|(_, value)| value.span == it.whole.span)
        };
        if let Some(example) = examples.iter().filter(is_on_access_path).find(is_dropped) {
            let is_cloned = AccessPath::from_expr(&example.link.method.receiver).is_none();
            let call = format!(
                "{}{}",
                if is_cloned { ".clone()" } else { "" },
                self.copy_call_text(example)?
            );
            return Some(CallSyntax { call, receiver: Receiver::Shared });
        }
        if effect != Effect::Action && !examples.is_empty() {
            let call = self.copy_call_text(examples.iter().find(is_stored)?)?;
            return Some(CallSyntax { call, receiver: Receiver::Replaced });
        }
        // A DSL whose other calls are futures or can fail is not the one that the model describes.
        let others = self.find_examples(effect, |_| true);
        let call = format!(".{}()", self.get_model_method(effect)?);
        (!others.iter().any(|other| other.link.is_awaited || other.link.is_tried))
            .then_some(CallSyntax { call, receiver: Receiver::Shared })
    }

    /// The calls with `effect` in this function, or else in the first other function of its file
    /// that has any. `is_expected` filters them by name.
    fn find_examples(
        &self,
        effect: Effect,
        is_expected: impl Fn(&str) -> bool,
    ) -> Vec<Example<'w>> {
        let (program, unit) = (self.code.program, self.code.id.unit);
        let names = program.engines.list_names_with_effects(&[effect]);
        let items = program.get_item_tree(unit);
        let others = (0..).zip(&items.functions).filter(|&(index, function)| {
            index != self.code.id.index
                && items.get_calls(function).iter().any(|call| names.contains(&call.name))
        });
        let others =
            others.filter_map(|(index, _)| FunctionCode::new(program, FunctionId { unit, index }));
        let mut examples: Vec<Example> = Vec::new();
        for code in std::iter::once(*self.code).chain(others) {
            let mut last_call = None;
            for whole in code.iter_expressions(code.function.span) {
                // In preorder, a call first occurs together with the operations that unwrap it.
                let mut is_new =
                    |link: &ChainCall| last_call.replace(link.call.span) != Some(link.call.span);
                let link = ChainCall::from_expr(whole).filter(|it| {
                    self.context.get_effect(&it.method.name) == Some(effect)
                        && is_expected(&it.method.name)
                        && is_new(it)
                        && self.has_dsl_receiver(&code, whole, *it)
                });
                examples.extend(link.map(|link| Example { link, whole, code }));
            }
            if !examples.is_empty() {
                break;
            }
        }
        examples
    }

    /// Other types have a `persist` or a `checkpoint` too. Arguments and unwrapping are taken only
    /// from a call that is known to be on one of the DSL's values.
    fn has_dsl_receiver(&self, code: &FunctionCode, whole: &Expr, link: ChainCall) -> bool {
        let (carried, location) = (self.context.carried, code.get_location(link.call.span));
        let grows = |it: ChainCall| self.context.get_effect(&it.method.name) == Some(Effect::Grow);
        let is_named =
            |access_path: AccessPath| code.format_receiver(&access_path) == carried.variable;
        (link.method.args.is_empty() && whole.span == link.call.span)
            || carried
                .non_truncating_calls
                .iter()
                .chain(&carried.truncations)
                .any(|call_site| call_site.get_innermost_location() == location)
            || AccessPath::from_expr(strip_clone(&link.method.receiver)).is_some_and(is_named)
            || ChainCall::iter_chain(&link.method.receiver).any(grows)
    }

    /// The example's text from the dot on, if it has the same meaning at `anchor`.
    fn copy_call_text(&self, Example { link, whole, code }: &Example) -> Option<String> {
        let span = Span { start: link.method.name_span.start, end: whole.span.end };
        let is_same_body =
            code.id == self.code.id && code.is_in_same_closure(span, self.anchor.span());
        let is_portable = code.iter_expressions(span).all(|expr| match expr.kind {
            ExprKind::Path(_) => code.function.scope == self.code.function.scope,
            ExprKind::Int(_) | ExprKind::Bool(_) | ExprKind::Text(_) => true,
            _ => false,
        });
        let text = code.get_text(span);
        (is_portable
            && (is_same_body || !link.is_tried)
            && (!link.is_awaited || self.code.can_await(self.anchor))
            && !text.contains(['\n', '/'])
            && !code.get_text(whole.span).starts_with('('))
        .then(|| format!(".{text}"))
    }
}
