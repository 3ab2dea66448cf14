//! `// lineage: allow(..)`, and `unused-directive`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Finding, Lint};
use crate::source::{
    Directive, DirectiveKind, FileId, Location, SourceFile, Span, Workspace, describe_unknown_name,
};

/// A span in a list, with the index of its enclosing span.
type NestedSpan = (Span, Option<usize>);

/// The `allow` directives of a workspace, and which of them had an effect.
pub struct Directives<'a> {
    workspace: &'a Workspace,
    /// The spans in which each lint is allowed, in source order.
    targets: FxHashMap<(FileId, Lint), Vec<NestedSpan>>,
    /// The module declarations that name each file.
    declarations: FxHashMap<FileId, Vec<Location>>,
    used: FxHashSet<(Location, Lint)>,
}

impl<'a> Directives<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        let mut targets: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, file) in workspace.files.iter().enumerate() {
            for directive in file.list_directives() {
                let DirectiveKind::Allow(names) = &directive.kind else { continue };
                for lint in names.iter().filter_map(|name| Lint::from_name(name)) {
                    let key = (FileId::new(index), lint);
                    targets.entry(key).or_default().push((directive.target, None));
                }
            }
        }
        targets.values_mut().for_each(link_parents);
        let mut declarations: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &(file, declaration) in
            workspace.module_declarations.iter().filter(|_| !targets.is_empty())
        {
            declarations.entry(file).or_default().push(declaration);
        }
        Self { workspace, targets, declarations, used: FxHashSet::default() }
    }

    /// Whether a directive allows the finding at its primary span, at an anchor, or at the
    /// declaration of a module that these are in.
    pub fn allow_finding(&mut self, finding: &Finding) -> bool {
        let mut locations = [&[finding.primary.location], &finding.anchors[..]].concat();
        let (mut next, mut files) = (0, FxHashSet::default());
        while let Some(&Location { file, .. }) = locations.get(next) {
            locations.extend(
                self.declarations.get(&file).filter(|_| files.insert(file)).into_iter().flatten(),
            );
            next += 1;
        }
        self.allow_at(finding, &locations)
    }

    /// Whether a directive allows the finding at one of `locations`.
    pub fn allow_at(&mut self, finding: &Finding, locations: &[Location]) -> bool {
        let mut is_allowed = false;
        for (location, lint) in locations
            .iter()
            .flat_map(|location| [(location, finding.lint), (location, finding.level_source)])
        {
            let Some(targets) = self.targets.get(&(location.file, lint)) else { continue };
            let end = targets.partition_point(|(target, _)| target.start <= location.span.start);
            let parents = std::iter::successors(end.checked_sub(1), |&index| targets[index].1);
            for span in
                parents.map(|index| targets[index].0).filter(|it| it.contains(location.span))
            {
                self.used.insert((Location { span, ..*location }, lint));
                is_allowed = true;
            }
        }
        is_allowed
    }

    /// A finding for each directive that has no effect on checked code.
    pub fn report_unused(&self, used_directives: &[Location]) -> Vec<Finding> {
        let workspace = self.workspace;
        let used_directives: FxHashSet<_> = used_directives.iter().collect();
        let mut findings = Vec::new();
        for code in &workspace.code_files {
            let source = workspace.get_file(code.file);
            if source.list_directives().is_empty() || source.get_error().is_some() {
                continue;
            }
            let tests = if code.includes_tests { Vec::new() } else { list_outermost_tests(source) };
            for directive in source.list_directives() {
                let target = directive.target;
                let test = tests.get(tests.partition_point(|test| test.end <= target.start));
                let comment = Location { file: code.file, span: directive.comment };
                if !used_directives.contains(&comment)
                    && test.is_none_or(|test| test.start >= target.end)
                {
                    findings.extend(self.check_directive(directive, comment));
                }
            }
        }
        findings
    }

    fn check_directive(&self, directive: &Directive, comment: Location) -> Option<Finding> {
        const NO_EFFECT: &str = "this directive has no effect";
        const INVALID: &str = "this directive is invalid";
        let target = Location { span: directive.target, ..comment };
        let (message, label) = match &directive.kind {
            DirectiveKind::Allow(names) => {
                names.iter().find_map(|name| match Lint::from_name(name) {
                    None => Some((
                        INVALID,
                        describe_unknown_name("lint", name, Lint::ALL.iter().map(|it| it.name())),
                    )),
                    Some(Lint::UnusedDirective) => None,
                    Some(lint) if self.used.contains(&(target, lint)) => None,
                    Some(lint) => {
                        Some((NO_EFFECT, format!("`{}` reports nothing here", lint.name())))
                    }
                })?
            }
            DirectiveKind::AtMost(_) => (NO_EFFECT, "no loop here grows lineage".into()),
            DirectiveKind::Truncates => {
                (NO_EFFECT, "no call here takes a value that grows in a loop".into())
            }
            DirectiveKind::Invalid(expected) => (INVALID, (*expected).into()),
        };
        let mut finding = Finding::new(Lint::UnusedDirective, message.into(), comment, label);
        finding.anchors.push(target);
        Some(finding)
    }
}

/// Sorts spans, and links each to the last earlier one that contains its start.
fn link_parents(targets: &mut Vec<NestedSpan>) {
    targets.sort_unstable_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    targets.dedup();
    for index in 1..targets.len() {
        let start = targets[index].0.start;
        let parent = std::iter::successors(Some(index - 1), |&earlier| targets[earlier].1)
            .find(|&earlier| targets[earlier].0.end > start);
        targets[index].1 = parent;
    }
}

/// The test functions and modules of a file, sorted and without nested ones.
fn list_outermost_tests(source: &SourceFile) -> Vec<Span> {
    let mut spans = source.syntax.as_ref().map(|it| it.list_test_spans()).unwrap_or_default();
    spans.sort_unstable();
    spans.dedup_by(|inner, outer| outer.contains(*inner));
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn parent_links_reach_every_enclosing_span(
            ranges in prop::collection::vec((0..30usize, 1..30usize), 1..20),
        ) {
            let spans = ranges.iter().map(|&(start, length)| Span::new(start..start + length));
            let mut targets: Vec<_> = spans.map(|span| (span, None)).collect();
            link_parents(&mut targets);
            for (index, (inner, _)) in targets.iter().enumerate() {
                let parents = std::iter::successors(Some(index), |&it| targets[it].1);
                let linked: Vec<_> = parents.collect();
                for (outer, (span, _)) in targets.iter().enumerate() {
                    prop_assert!(!span.contains(*inner) || linked.contains(&outer));
                }
            }
        }
    }
}
