//! The help for a value that gets too deep. A language's `fix` module adds the code.

use super::context::LintContext;
use super::estimate::LimitEstimate;
use super::finding::EXAMPLE_PREFIX;
use super::{Finding, words};
use crate::engines::Remedy;
use crate::facts::{CallSite, ExponentialGrowth, Verdict};
use crate::source::Language;
use crate::symbols::Type;
use crate::trace::LoopKind;

const RECOMMENDED_INTERVALS: [u64; 5] = [20, 10, 5, 2, 1];

/// Recommends an interval of at most half the iterations after which `estimate` is reached, and at
/// most half of `decoder_failure`, the first iteration that a decoder rejects.
pub fn recommend_truncation(
    context: &LintContext,
    finding: &mut Finding,
    estimate: Option<&LimitEstimate>,
    decoder_failure: u64,
) {
    let carried = context.carried;
    let failure = estimate.map_or(u64::MAX, LimitEstimate::get_first_failure).min(decoder_failure);
    let is_safe = |&interval: &u64| {
        let depth = 1.0 + interval as f64 * carried.depth_per_iteration;
        interval * 2 <= failure && context.lineage.safe_depth.is_none_or(|max| depth <= max as f64)
    };
    let interval = RECOMMENDED_INTERVALS.into_iter().find(is_safe).unwrap_or(1);
    let operation_help = find_remedy(context).map(|remedy| &remedy.text);
    let limit_help = estimate.and_then(|estimate| estimate.limit.help.as_ref());
    if let Some(template) = operation_help.or(limit_help).or(context.lineage.help.as_ref()) {
        add_model_help(context, finding, template, interval);
    }
    if carried.verdict == Verdict::Truncated
        && let Some(actual) = carried.max_untruncated_iterations.filter(|&it| it > interval)
        && let Some(truncation) = carried.truncations.first()
    {
        finding.add_label(
            context.locate_call(truncation),
            format!(
                "this truncates every {actual} iterations; the recommended interval is {interval}"
            ),
        );
        let (name, frequency) = (&truncation.name, words::format_interval(interval));
        finding.recommend_repair(format!("truncate more often: call `{name}` {frequency}"));
    }
}

/// The model's last remedy that fits the growing operation and its operands. A remedy replaces
/// that operation with one call, so it fits only if no other operation adds to the depth.
fn find_remedy<'a>(context: &LintContext<'a>) -> Option<&'a Remedy> {
    let (call, operations) = (context.find_limiting_call()?, &context.carried.operations);
    let call = operations.iter().all(|it| it.call_site.name == call.name).then_some(call)?;
    let location = call.get_innermost_location();
    let file = context.environment.workspace.get_file(location.file);
    let comparison = file.syntax.as_ref()?.find_repeated_comparison(&file.text, location.span);
    context.engine.remedies.iter().rfind(|remedy| {
        remedy.operations.contains(&call.name)
            && (remedy.comparisons.is_empty()
                || comparison.as_ref().is_some_and(|it| remedy.comparisons.contains(it)))
    })
}

impl<'a> LintContext<'a> {
    /// The model's code that truncates the value.
    pub fn format_truncation(&self) -> Option<String> {
        let code = self.find_replaced_truncation().or(self.lineage.truncation_code.as_ref())?;
        // Scala cannot assign a parameter, and a Python lambda cannot assign anything.
        let is_parameter = self.get_language() != Language::Rust
            && (self.carried.loop_kind == LoopKind::Recursion
                || (self.carried.loop_kind == LoopKind::Fold
                    && self.carried.declaration.is_none()));
        let code = code.strip_prefix("{value} = ").filter(|_| is_parameter).unwrap_or(code);
        Some(code.trim_end_matches(';').replace("{value}", self.get_example_variable()))
    }

    /// The variable that example code truncates. It is a placeholder if the code has no such variable.
    fn get_example_variable(&self) -> &str {
        let name = &self.carried.variable;
        // A synthesized name such as "the result" is not an identifier.
        let is_identifier = !name.contains(' ') && !self.carried.is_in_collection;
        if is_identifier && self.describe_holder().is_none() { name } else { "value" }
    }

    /// Where the example's `value` goes, if its holder has no truncation of its own.
    fn describe_holder(&self) -> Option<String> {
        let (carried, engines) = (self.carried, self.environment.engines);
        if let Some(view) = carried.get_view_name() {
            return Some(format!("`value` is the frame that the loop registers as `{view}`"));
        }
        // An eager truncation of a part returns a copy, from which the holder must be built again.
        let is_eager = self.lineage.truncation_code.as_ref()?.starts_with("{value} = ");
        let is_part =
            matches!(carried.ty, Type::Modelled(id) if !engines.get_type(id).is_anonymous);
        let (name, part) =
            (&carried.variable, carried.dimension.as_ref().filter(|_| is_eager && is_part)?);
        Some(format!("`value` is `{name}.{part}`, from which the loop builds `{name}` again"))
    }

    /// The code that truncates a value whose lineage is a dimension of another type.
    pub fn find_replaced_truncation(&self) -> Option<&'a String> {
        self.carried.find_replaced_truncation(self.environment.engines)
    }

    /// The last of the growing operations whose limit is reached first.
    pub fn find_limiting_call(&self) -> Option<&'a CallSite> {
        let nearest = LimitEstimate::list_by_operation(self).first().map(|estimate| estimate.id);
        let mut operations = self.carried.operations.iter();
        operations.rfind(|it| it.limit.or(self.lineage.limit) == nearest).map(|it| &it.call_site)
    }
}

/// Adds a model's help `template`, with its placeholders replaced.
pub fn add_model_help(context: &LintContext, finding: &mut Finding, template: &str, interval: u64) {
    let (carried, lineage) = (context.carried, context.lineage);
    let mut text =
        template.replace("every {interval} iterations", &words::format_interval(interval));
    if interval == 1 {
        // Users' version 1 models have this phrase.
        text = text.replace("every {interval} passes", "on every pass");
    }
    let operation = context.find_limiting_call().map_or("", |call| &call.name);
    text = text
        .replace("{interval}", &interval.to_string())
        .replace("{operation}", operation)
        .replace("`{value}`", &context.describe_variable())
        .replace("{value}", context.get_example_variable());
    let is_sufficient = carried.exponential_growth == ExponentialGrowth::Never
        || lineage.fix.as_ref().is_some_and(|fix| fix.stops_doubling);
    if let Some(code) = context.format_truncation().filter(|_| is_sufficient) {
        let is_insertable =
            context.find_replaced_truncation().is_none() && context.describe_holder().is_none();
        finding.truncation_interval = is_insertable.then_some(interval);
        if !text.contains(&code) {
            text += &format!("{EXAMPLE_PREFIX}{code}`");
        }
    }
    finding.help.push(text);
    finding.help.extend(context.describe_holder());
}
