//! Finds the variables that an iteration may read before it has assigned them.
//!
//! Such a variable can carry a value although it has none before the loop:
//! `if first: total = part` and `else: total = total.union(part)`.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{AssignmentSource, ExprId, ExprKind, Module, VariableId};

/// Requires the assignments of each variable.
pub fn find_conditionally_assigned(module: &Module) -> FxHashSet<VariableId> {
    let (mut scopes, mut targets) =
        (FxHashMap::<_, Vec<Range<u32>>>::default(), FxHashSet::default());
    for expr in &module.exprs {
        let ExprKind::Block(statements) = &expr.kind else { continue };
        let end = statements.last().map_or(0, |&last| module[last].span.end);
        for &statement in statements {
            let statement =
                if let ExprKind::Discard(it) = module[statement].kind { it } else { statement };
            let ExprKind::Assign(pattern, _) = module[statement].kind else { continue };
            module.for_each_target(pattern, &mut |target| {
                if let ExprKind::Variable(id) = module[target].kind {
                    targets.insert(target);
                    scopes.entry(id).or_default().push(module[statement].span.end..end);
                }
            });
        }
    }
    let mut found = FxHashSet::default();
    for (index, expr) in module.exprs.iter().enumerate() {
        if let ExprKind::Variable(id) = expr.kind
            && let assignments @ [_, .., last] = &module[id].assignments[..]
            && id.function == expr.function
            && expr.span.start < last.offset
            && !matches!(assignments[0].source, AssignmentSource::ElementOf(_))
            && !targets.contains(&ExprId::new(index))
            && !scopes
                .get(&id)
                .is_some_and(|it| it.iter().rev().any(|it| it.contains(&expr.span.start)))
        {
            found.insert(id);
        }
    }
    found
}
