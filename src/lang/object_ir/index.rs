//! Finds the expressions and functions of a file by position or by name, without a scan of the file.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{ExprId, ExprKind, FunctionIndex, FunctionKind, Module, Pattern};
use crate::source::{Name, NameHash, Span};

pub struct ModuleIndex {
    pub exprs: SpanIndex<ExprId>,
    /// The expressions that a pattern assigns.
    pub targets: SpanIndex<ExprId>,
    /// All but the bodies of the file and of classes.
    pub functions: SpanIndex<FunctionIndex>,
    /// The block, branch, loop or lambda of which an expression is a statement or a body.
    pub parents: FxHashMap<ExprId, ExprId>,
    pub attributes: FxHashMap<NameHash, Vec<ExprId>>,
    /// The targets to which `None` or `null` is assigned.
    pub null_targets: Vec<ExprId>,
    /// The names of all variables, and the names that the resolver looks up.
    pub names: FxHashSet<Name>,
}

/// Items whose spans nest.
pub struct SpanIndex<T> {
    /// By start, outermost first, each with the index of the entry that contains it.
    entries: Vec<(Span, T, Option<usize>)>,
}

impl<T: Copy + Ord> SpanIndex<T> {
    fn new(items: impl Iterator<Item = (Span, T)>) -> Self {
        let mut entries: Vec<_> = items.map(|(span, item)| (span, item, None)).collect();
        entries.sort_unstable_by_key(|&(span, ..)| (span.start, Reverse(span.end)));
        let mut open: Vec<(Span, usize)> = Vec::new();
        for (index, (span, _, container)) in entries.iter_mut().enumerate() {
            while open.pop_if(|(outer, _)| !outer.contains(*span)).is_some() {}
            *container = open.last().map(|&(_, index)| index);
            open.push((*span, index));
        }
        Self { entries }
    }

    /// The items inside `span`, in ascending order.
    pub fn list_within(&self, span: Span) -> Vec<T> {
        let first = self.entries.partition_point(|it| it.0.start < span.start);
        let candidates = self.entries[first..].iter().take_while(|it| it.0.start <= span.end);
        let mut items: Vec<_> =
            candidates.filter(|it| span.contains(it.0)).map(|it| it.1).collect();
        items.sort_unstable();
        items
    }

    /// The items that contain `span`, in ascending order.
    pub fn list_enclosing(&self, span: Span) -> Vec<T> {
        let last = self.entries.partition_point(|it| it.0.start <= span.start).checked_sub(1);
        let chain = std::iter::successors(last, |&index| self.entries[index].2);
        let entries = chain.map(|index| self.entries[index]).filter(|it| it.0.contains(span));
        let mut items: Vec<_> = entries.map(|it| it.1).collect();
        items.sort_unstable();
        items
    }
}

impl ModuleIndex {
    pub fn new(module: &Module) -> Self {
        let ids = (0..module.exprs.len()).map(ExprId::new);
        let with_span = |id: ExprId| (module[id].span, id);
        let as_target =
            |pattern: &Pattern| if let Pattern::Target(id) = *pattern { Some(id) } else { None };
        let functions = (0..module.functions.len()).map(FunctionIndex::new);
        let functions = functions.filter(|&id| module[id].kind != FunctionKind::Body);
        let mut index = Self {
            exprs: SpanIndex::new(ids.clone().map(with_span)),
            targets: SpanIndex::new(module.patterns.iter().filter_map(as_target).map(with_span)),
            functions: SpanIndex::new(functions.map(|id| (module[id].span, id))),
            parents: FxHashMap::default(),
            attributes: FxHashMap::default(),
            null_targets: Vec::new(),
            names: module
                .functions
                .iter()
                .flat_map(|it| &it.locals)
                .map(|it| it.name.clone())
                .collect(),
        };
        for id in ids {
            for child in list_bodies(&module[id].kind) {
                index.parents.entry(child).or_insert(id);
            }
            match module[id].kind {
                ExprKind::Attribute { ref name, .. } => {
                    index.attributes.entry(NameHash::new(name)).or_default().push(id)
                }
                ExprKind::Name(ref name) => _ = index.names.insert(name.clone()),
                ExprKind::Assign(pattern, value) if let ExprKind::Null = module[value].kind => {
                    index.null_targets.extend(as_target(&module[pattern]));
                }
                _ => {}
            }
        }
        index
    }
}

/// The statements of a block, or the bodies of another construct.
fn list_bodies(kind: &ExprKind) -> Vec<ExprId> {
    match kind {
        ExprKind::Block(statements) => statements.clone(),
        &ExprKind::Discard(body) | &ExprKind::With { body, .. } => vec![body],
        ExprKind::If(branches, last) => branches.iter().map(|it| it.1).chain(*last).collect(),
        ExprKind::Match(_, arms) => arms.iter().map(|arm| arm.body).collect(),
        ExprKind::Loop(syntax) => vec![syntax.body],
        ExprKind::Lambda(lambda) => vec![lambda.body],
        ExprKind::Try { body, handlers, finally } => {
            handlers.iter().copied().chain([*body]).chain(*finally).collect()
        }
        _ => Vec::new(),
    }
}
