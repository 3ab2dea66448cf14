//! Whether the loop-carried value is held with no wrapper, so that a truncation has its type.

use super::access_path::{AccessPath, Assignment};
use super::chain::{ChainCall, strip_clone, strip_unwrapping};
use super::context::FixContext;
use super::function_code::FunctionCode;
use crate::engines::Effect;
use crate::lang::rust::resolve::{Namespace, PathResolution};
use crate::lang::rust::stdlib::Container;
use crate::lang::rust::syntax::TypeKind;
use crate::lang::rust::syntax::ir::{Expr, ExprKind, Type};
use crate::source::Span;
use crate::symbols::TypeTable;

impl<'w> FixContext<'w> {
    /// Whether `value` has the engine's type itself, and not an `Option`, a pointer or a
    /// builder of it, which the analysis does not distinguish from it.
    pub fn is_unwrapped(&self, value: &'w Expr) -> bool {
        let inner = strip_unwrapping(value);
        match &inner.kind {
            ExprKind::If { then, otherwise, .. } => {
                self.is_unwrapped(then)
                    || otherwise.as_deref().is_some_and(|it| self.is_unwrapped(it))
            }
            ExprKind::Match(_, arms) => arms.iter().any(|arm| self.is_unwrapped(&arm.body)),
            ExprKind::Block(block) => block.value.as_ref().is_some_and(|it| self.is_unwrapped(it)),
            ExprKind::Local(slot) => self
                .code
                .find_initializer(*slot)
                .is_some_and(|declared| self.is_unwrapped(declared)),
            ExprKind::Method(call) if call.name == "clone" => self.is_unwrapped(strip_clone(inner)),
            ExprKind::Method(call) => {
                let returns_self = matches!(
                    self.get_effect(&call.name),
                    Some(Effect::Persist | Effect::Mark | Effect::LocalMark)
                );
                let is_preserved = matches!(self.get_effect(&call.name), Some(Effect::Keep))
                    && self.is_unwrapped(&call.receiver);
                returns_self
                    || is_preserved
                    || self.is_engine_call(inner)
                    || self.is_unwrapped_helper(value)
            }
            ExprKind::Call(callee, _) if self.code.get_text(callee.span) == "Box::new" => {
                self.code.program.engines.get_type(self.model_type).is_boxed()
            }
            ExprKind::Call(..) => self.is_engine_call(inner) || self.is_unwrapped_helper(value),
            _ => false,
        }
    }

    fn is_engine_call(&self, call: &Expr) -> bool {
        let call_sites =
            self.carried.operations.iter().filter(|it| !it.is_assumed).map(|it| &it.call_site);
        call_sites.chain(&self.carried.non_truncating_calls).any(|call_site| {
            call_site.call_chain.is_empty() && call_site.location.span == call.span
        })
    }

    /// Whether `value` is a call of a workspace function that is declared to return the type.
    fn is_unwrapped_helper(&self, value: &Expr) -> bool {
        let (program, call) = (self.code.program, strip_unwrapping(value));
        let helper = match &call.kind {
            ExprKind::Call(callee, _) if let ExprKind::Path(path) = &callee.kind => {
                match program.resolve_path(self.code.get_module(), &path.segments, Namespace::Value)
                {
                    PathResolution::Function(id) => FunctionCode::new(program, id),
                    _ => self.find_helper_at(call.span),
                }
            }
            _ => self.find_helper_at(call.span),
        };
        let output =
            helper.and_then(|it| Some((it, program.get_signature(it.id)?.output.as_ref()?)));
        let Some((helper, Type::Path(output))) = output else { return false };
        let returned = match &output.args[..] {
            [Type::Path(inner), ..]
                if Container::from_name(output.last()) == Some(Container::Optional) =>
            {
                let is_unwrapped = ChainCall::from_expr(value)
                    .map_or(call.span != value.span, |it| it.is_unwrapped);
                if !is_unwrapped {
                    return false;
                }
                inner
            }
            _ => output,
        };
        let is_alias = matches!(
            program.resolve_path(helper.get_module(), &returned.segments, Namespace::Type),
            PathResolution::Type(id) if program.get_type_item(id).kind == TypeKind::Alias
        );
        let ty = program.resolve_type(
            &program.create_function_scope(helper.id, None),
            &Type::Path(returned.clone()),
        );
        !is_alias
            && Container::from_name(returned.last()).is_none()
            && program.get_model_type(&ty) == Some(self.model_type)
    }

    /// The function that the interpreter inlined at `call`.
    fn find_helper_at(&self, call: Span) -> Option<FunctionCode<'w>> {
        let mut call_sites = self.carried.operations.iter().map(|operation| &operation.call_site);
        self.code.find_enclosing_function(
            *call_sites.find(|call_site| call_site.location.span == call)?.call_chain.first()?,
        )
    }

    /// The access path that the loop carries, with the assignments that make it grow, in order.
    pub fn find_growing_assignments(&self) -> Option<(AccessPath, Vec<Assignment<'w>>)> {
        let (code, carried) = (&self.code, self.carried);
        let is_carried = |access_path: &AccessPath| {
            code.format_receiver(access_path).trim_start_matches("r#") == carried.variable
                && !code.declares_local(carried.body.span, access_path.root)
        };
        let only_truncates = |value: &Expr| {
            carried
                .truncations
                .iter()
                .any(|truncation| value.span.contains(truncation.location.span))
                && !carried
                    .operations
                    .iter()
                    .any(|it| value.span.contains(it.call_site.location.span))
        };
        let access_path = code
            .iter_assignments(carried.body.span)
            .find_map(|assignment| AccessPath::from_expr(assignment.left).filter(is_carried))?;
        let growing: Vec<_> = code
            .iter_assignments(carried.body.span)
            .filter(|assignment| {
                access_path.matches_expr(assignment.left) && !only_truncates(assignment.value)
            })
            .collect();
        let is_unwrapping = |expr: &Expr| match &expr.kind {
            ExprKind::Match(scrutinee, _) | ExprKind::Let(_, scrutinee) => {
                access_path.matches_expr(strip_clone(scrutinee))
            }
            _ => {
                !std::ptr::eq(strip_unwrapping(expr), expr)
                    && access_path.matches_expr(strip_clone(strip_unwrapping(expr)))
            }
        };
        let is_unwrapped = growing.iter().any(|assignment| self.is_unwrapped(assignment.value))
            && !code
                .iter_expressions_around(code.get_local_name(access_path.root))
                .any(is_unwrapping);
        is_unwrapped.then_some((access_path, growing))
    }
}
