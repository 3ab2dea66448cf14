//! Detects loop-carried dependences from identifiers alone.
//!
//! Lineage grows only through a dependence cycle. The analysis is field- and flow-insensitive, so
//! it may report false positives but no false negatives.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Scanner;
use crate::lang::rust::stdlib::{self, Role, has_role};
use crate::lang::rust::syntax::lexer::Kind;

/// A bit set of variables. Variables share a bit when there are more than 127.
type VariableSet = u128;
/// The bit for a value that may be a mutable reference.
const MUTABLE_REFERENCE: VariableSet = 1;

/// If one of these limits is exceeded, a cycle is assumed.
const MAX_ITERATIONS: usize = 8;
const MAX_NESTING: usize = 64;
const MAX_LOCALS: usize = 256;

#[derive(Clone, Copy)]
struct Variable {
    bit: VariableSet,
    /// The variables that its value depends on, including itself.
    depends_on: VariableSet,
    /// The variables that a write through it may modify.
    aliases: VariableSet,
}

struct DependenceAnalysis<'s, 'a> {
    scanner: &'s Scanner<'a>,
    /// The brace that opens the function's body.
    body: usize,
    variables: FxHashMap<&'a str, Variable>,
    /// The variables in scope that are declared inside the loop, each with its token index.
    locals: Vec<(&'a str, usize)>,
    /// The variables bound to the outermost loop's element, which is distinct in each iteration.
    element_variables: Vec<&'a str>,
    /// A token index at or after the start of the innermost enclosing loop or closure.
    iteration_start: usize,
    nesting: usize,
    has_changed: bool,
    has_cycle: bool,
}

/// The variables that a value computed from `sources` may alias.
fn get_aliases(sources: VariableSet) -> VariableSet {
    if sources & MUTABLE_REFERENCE != 0 { sources } else { 0 }
}

fn may_be_variable(identifier: &str) -> bool {
    !identifier.starts_with(char::is_uppercase)
        && !matches!(identifier, "" | "if" | "else" | "match" | "move" | "as" | "mut" | "ref" | "_")
}

impl Scanner<'_> {
    pub(super) fn has_dependence_cycle(&self, body: usize, repeated: Range<usize>) -> bool {
        let (variables, locals, element_variables, nesting, has_changed, has_cycle) =
            Default::default();
        let iteration_start = repeated.start;
        let mut analysis = DependenceAnalysis {
            scanner: self,
            body,
            variables,
            locals,
            element_variables,
            iteration_start,
            nesting,
            has_changed,
            has_cycle,
        };
        let converges = (0..MAX_ITERATIONS).any(|_| {
            analysis.analyze_range(repeated.clone(), 0);
            analysis.has_cycle || !std::mem::take(&mut analysis.has_changed)
        });
        analysis.has_cycle || !converges
    }

    /// The first index in `range`, outside nested groups, that satisfies `predicate`, or
    /// `range.end`.
    fn find_top_level(&self, range: Range<usize>, predicate: impl Fn(usize) -> bool) -> usize {
        self.iter_top_level(range.clone()).find(|&index| predicate(index)).unwrap_or(range.end)
    }

    fn starts_closure(&self, pipe: usize) -> bool {
        match self.tokens[pipe - 1].kind {
            Kind::Ident => matches!(self.get_ident(pipe - 1), "move" | "async"),
            kind => !matches!(kind, Kind::Pipe | Kind::CloseParen),
        }
    }

    /// Whether the `=` belongs to a named argument, as in `Item = u32` or `info!(rows = n)`.
    fn is_named_argument(&self, equals: usize, start: usize) -> bool {
        let is_in_macro = || {
            self.tokens[start - 1].kind == Kind::OpenParen
                && self.tokens[start - 2].kind == Kind::Bang
        };
        match self.tokens[equals - 2].kind {
            Kind::Less => self.get_ident(equals - 1).starts_with(char::is_uppercase),
            Kind::Comma | Kind::OpenParen => {
                self.tokens[equals - 1].kind == Kind::Ident && is_in_macro()
            }
            _ => false,
        }
    }

    /// The end of the expression after a `=`.
    fn find_expression_end(&self, range: Range<usize>) -> usize {
        self.find_top_level(range, |index| self.is_terminator(index))
    }

    /// The end of the expression after the `=` or `in` of a loop header or a condition.
    fn find_header_end(&self, range: Range<usize>) -> usize {
        let has_own_block =
            |index| matches!(self.get_ident(index), "match" | "if" | "unsafe" | "async");
        let end = self.find_top_level(range.clone(), |index| {
            self.is_terminator(index)
                || self.tokens[index].kind == Kind::OpenBrace
                || has_own_block(index)
        });
        if end < range.end && has_own_block(end) { self.find_expression_end(range) } else { end }
    }

    fn is_terminator(&self, index: usize) -> bool {
        matches!(self.tokens[index].kind, Kind::Semi | Kind::FatArrow)
    }

    /// Whether the variable at index `variable` is declared as a primitive or a string.
    fn is_declared_scalar(&self, body: usize, variable: usize) -> bool {
        let (name, mut closed) = (self.get_ident(variable), 0_usize);
        let declared = (body + 2..variable).rev().take(1 << 14).find(|&index| {
            match self.tokens[index].kind {
                Kind::CloseBrace => closed += 1,
                Kind::OpenBrace => closed = closed.saturating_sub(1),
                _ => {}
            }
            closed == 0 && self.get_ident(index - 1) == "mut" && self.get_ident(index) == name
        });
        declared.filter(|&index| self.get_ident(index - 2) == "let").is_some_and(|index| {
            stdlib::starts_scalar_expression(self.get_ident(index + 2))
                || (self.get_kind(index + 2), self.get_kind(index + 3))
                    == (Some(Kind::Literal), Some(Kind::Semi))
        })
    }
}

impl<'a> DependenceAnalysis<'_, 'a> {
    fn get_variable(&mut self, name: &'a str) -> &mut Variable {
        let bit = 2 << (self.variables.len() % (VariableSet::BITS as usize - 1));
        self.variables.entry(name).or_insert(Variable { bit, depends_on: bit, aliases: bit })
    }

    fn add_dependences(&mut self, index: usize, sources: VariableSet, aliases: VariableSet) {
        let variable = self.get_variable(self.scanner.get_ident(index));
        let before = (variable.depends_on, variable.aliases);
        variable.depends_on |= sources;
        variable.aliases |= aliases;
        let has_grown = before != (variable.depends_on, variable.aliases);
        self.has_changed |= has_grown;
    }

    fn bind_pattern(&mut self, pattern: Range<usize>, sources: VariableSet) {
        let scanner = self.scanner;
        for index in pattern.filter(|&index| may_be_variable(scanner.get_ident(index))) {
            let is_owner =
                scanner.get_ident(index - 1) == "mut" && scanner.get_ident(index - 2) != "ref";
            let aliases = if is_owner { get_aliases(sources) } else { sources };
            self.add_dependences(index, sources, aliases);
        }
    }

    /// Propagates dependences through `range`, and returns the variables that it reads. `scrutinee`
    /// is the set that its patterns and closure parameters may be bound from.
    fn analyze_range(&mut self, range: Range<usize>, scrutinee: VariableSet) -> VariableSet {
        self.nesting += 1;
        self.has_cycle |= self.nesting > MAX_NESTING;
        let (scanner, mut index) = (self.scanner, range.start);
        let (iteration_start, in_scope) = (self.iteration_start, self.locals.len());
        // The variables read by the whole range, the current statement and the current call chain.
        let (mut all, mut statement, mut chain, mut root) = (0, 0, 0, None);
        while index < range.end && !self.has_cycle {
            let (previous, identifier) = (scanner.tokens[index - 1].kind, scanner.get_ident(index));
            let (mut next, mut sources) = (scanner.skip_tree(index), 0);
            match scanner.tokens[index].kind {
                Kind::Semi => (statement, self.iteration_start) = (0, iteration_start),
                Kind::Ident if matches!(identifier, "while" | "loop") => {
                    self.iteration_start = index
                }
                Kind::Ident if matches!(identifier, "let" | "for") => {
                    (next, sources) = self.analyze_declaration(index, range.end, scrutinee);
                }
                Kind::Ident => {
                    if !matches!(previous, Kind::Dot | Kind::PathSep) {
                        (root, chain) = (may_be_variable(identifier).then_some(index), 0);
                        sources = root.map_or(0, |index| self.read_variable(index));
                    }
                    sources |=
                        if stdlib::may_borrow_mutably(identifier) { MUTABLE_REFERENCE } else { 0 };
                }
                Kind::Pipe if scanner.starts_closure(index) => {
                    let end = scanner.find_top_level(next..range.end.min(next + 64), |index| {
                        matches!(scanner.tokens[index].kind, Kind::Pipe | Kind::Semi)
                    });
                    self.bind_pattern(next..end, scrutinee | statement);
                    self.iteration_start = index;
                }
                Kind::Assign
                    if !scanner.is_comparison(index)
                        && !scanner.is_named_argument(index, range.start) =>
                {
                    next = scanner.find_expression_end(next..range.end);
                    sources = self.analyze_range(index + 1..next, scrutinee | statement);
                    self.analyze_assignment(root, index, chain, sources);
                }
                kind if kind.is_opening() => {
                    if kind == Kind::OpenBrace {
                        self.bind_arms(scanner.get_group_range(index), scrutinee | statement);
                    }
                    sources =
                        self.analyze_range(scanner.get_group_range(index), scrutinee | statement);
                    if kind == Kind::OpenParen {
                        root = self.analyze_call(root, index, chain, sources);
                    }
                }
                _ => {}
            }
            (all, statement, chain) = (all | sources, statement | sources, chain | sources);
            index = next;
        }
        self.nesting -= 1;
        self.iteration_start = iteration_start;
        self.locals.truncate(in_scope);
        all
    }

    fn read_variable(&mut self, index: usize) -> VariableSet {
        let (scanner, name) = (self.scanner, self.scanner.get_ident(index));
        match scanner.get_kind(index + 1) {
            Some(Kind::Dot) if has_role(scanner.get_ident(index + 2), Role::ElementFree) => 0,
            Some(Kind::PathSep) => 0,
            Some(Kind::Assign) if !scanner.is_comparison(index + 1) => 0,
            Some(Kind::OpenParen | Kind::Bang) => {
                self.variables.get(name).map_or(0, |variable| variable.depends_on)
            }
            _ => self.get_variable(name).depends_on,
        }
    }

    /// Analyzes a `let` or a `for` header. Returns its end index and the variables that it reads.
    fn analyze_declaration(
        &mut self,
        keyword: usize,
        limit: usize,
        scrutinee: VariableSet,
    ) -> (usize, VariableSet) {
        let scanner = self.scanner;
        let equals = scanner.find_top_level(keyword..limit, |index| {
            matches!(scanner.tokens[index].kind, Kind::Assign | Kind::Semi)
                || scanner.get_ident(index) == "in"
        });
        if equals == limit || scanner.tokens[equals].kind == Kind::Semi {
            return (equals, 0);
        }
        let is_header = scanner.get_ident(equals) == "in"
            || matches!(scanner.get_ident(keyword - 1), "if" | "while")
            || scanner.tokens[keyword - 1].kind == Kind::Operator;
        let end = if is_header {
            scanner.find_header_end(equals + 1..limit)
        } else {
            scanner.find_expression_end(equals + 1..limit)
        };
        let (sources, pattern) =
            (self.analyze_range(equals + 1..end, scrutinee), keyword + 1..equals);
        let declared = pattern.clone().map(|index| (scanner.get_ident(index), index));
        match scanner.get_ident(keyword) {
            // The outermost loop binds a different element in each iteration.
            "for"
                if self.nesting == 1
                    && keyword == self.iteration_start
                    && end < limit
                    && scanner.skip_tree(end) >= limit =>
            {
                self.element_variables = declared.clone().map(|(name, _)| name).collect();
                self.locals.extend(declared);
                return (end, 0);
            }
            "for" => self.iteration_start = keyword,
            _ if is_header => {}
            _ => {
                let declared =
                    declared.take_while(|&(_, index)| scanner.tokens[index].kind != Kind::Colon);
                self.element_variables
                    .retain(|item| declared.clone().all(|(name, _)| name != *item));
                self.locals.extend(declared);
            }
        }
        self.bind_pattern(pattern, sources);
        (end, sources)
    }

    fn bind_arms(&mut self, block: Range<usize>, scrutinee: VariableSet) {
        let (scanner, mut start) = (self.scanner, block.start);
        for index in scanner.iter_top_level(block) {
            match (scanner.tokens[index - 1].kind, scanner.tokens[index].kind) {
                (_, Kind::Comma) | (Kind::FatArrow, Kind::OpenBrace) => {
                    start = scanner.skip_tree(index)
                }
                (_, Kind::FatArrow) => {
                    self.bind_pattern(std::mem::replace(&mut start, index + 1)..index, scrutinee);
                }
                _ => {}
            }
        }
    }

    /// A call may store its arguments in its receiver or in a `&mut` argument. Returns the root
    /// variable of the call chain after the call.
    fn analyze_call(
        &mut self,
        root: Option<usize>,
        open: usize,
        chain: VariableSet,
        arguments: VariableSet,
    ) -> Option<usize> {
        let scanner = self.scanner;
        for index in scanner
            .iter_top_level(scanner.get_group_range(open))
            .filter(|&index| scanner.get_ident(index - 1) == "mut")
        {
            self.add_dependences(index, chain | arguments, 0);
        }
        let is_method = scanner.tokens[open - 2].kind == Kind::Dot;
        match root {
            _ if is_method && has_role(scanner.get_ident(open - 1), Role::Insertion) => {
                self.analyze_store(root, chain, arguments)
            }
            Some(root) if is_method => self.add_dependences(root, arguments, 0),
            _ => {}
        }
        root.filter(|_| is_method)
    }

    /// Whether the variable at `index` is declared anew in each iteration.
    fn is_local(&self, index: usize) -> bool {
        let name = self.scanner.get_ident(index);
        let mut in_iteration = self
            .locals
            .iter()
            .rev()
            .take(MAX_LOCALS)
            .take_while(|(_, index)| *index > self.iteration_start);
        in_iteration.any(|(local, _)| *local == name)
    }

    /// A compound assignment creates no cycle here: the caller knows whether its operator can be
    /// overloaded.
    fn analyze_assignment(
        &mut self,
        root: Option<usize>,
        equals: usize,
        chain: VariableSet,
        value: VariableSet,
    ) {
        let scanner = self.scanner;
        let is_compound = scanner.is_compound(equals);
        let whole = root.filter(|&index| {
            index + 1 + usize::from(is_compound) == equals
                && &scanner.text[scanner.tokens[index - 1].span.to_range()] != "*"
        });
        match whole {
            Some(index) => {
                let is_self_dependent =
                    !is_compound && value & self.get_variable(scanner.get_ident(index)).bit != 0;
                self.has_cycle |= is_self_dependent
                    && !self.is_local(index)
                    && !scanner.is_declared_scalar(self.body, index);
                self.add_dependences(index, value, get_aliases(value));
            }
            None if is_compound => {}
            None => self.analyze_store(root, chain, value),
        }
    }

    /// Analyzes a write to a field or element of `root`, or through it.
    fn analyze_store(&mut self, root: Option<usize>, chain: VariableSet, value: VariableSet) {
        let Some(index) = root else { return self.has_cycle |= value != 0 };
        let changed =
            self.get_variable(self.scanner.get_ident(index)).aliases | (chain & MUTABLE_REFERENCE);
        // Any other local may be a lock guard or another alias of state that outlives the
        // iteration.
        let is_iteration_local = changed == self.get_variable(self.scanner.get_ident(index)).bit
            && self.is_local(index)
            && self.element_variables.contains(&self.scanner.get_ident(index));
        self.has_cycle |= value & changed != 0 && !is_iteration_local;
        self.add_dependences(index, value, 0);
        // Later reads through an alias also depend on `value`.
        for other in self.variables.values_mut().filter(|other| other.bit & changed != 0) {
            self.has_changed |= value & !other.depends_on != 0;
            other.depends_on |= value;
        }
    }
}
