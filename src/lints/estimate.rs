//! Estimates the iteration at which a loop reaches an engine's measured limit.

use super::FailureRange;
use super::context::LintContext;
use super::target::TargetEnvironment;
use crate::engines::{Build, Limit, LimitId, Measurement, Outcome};
use crate::symbols::Type;

pub struct LimitEstimate<'a> {
    pub id: LimitId,
    pub limit: &'a Limit,
    /// The measurements that apply to `target`, by ascending depth.
    measurements: Vec<Measurement>,
    /// Whether the setting `limits` replaces the model's measurements.
    is_configured: bool,
    target: TargetEnvironment,
    /// The depth that one iteration adds through the operations of this limit.
    rate: f64,
    initial_depth: u64,
}

impl<'a> LimitEstimate<'a> {
    pub fn new(context: &LintContext<'a>, id: LimitId, rate: f64) -> Self {
        let limit = context.environment.engines.get_limit(id);
        let workspace = context.environment.workspace;
        let settings =
            workspace.get_settings(&workspace.get_file(context.carried.header.file).path);
        let target = TargetEnvironment { build: settings.build, stack_mib: settings.stack_mib };
        let configured_depth = settings.limits.get(context.engine.name.as_str());
        let mut measurements = match configured_depth {
            Some(&depth) => vec![Measurement::from_setting(depth)],
            None => target.select_measurements(
                &limit.list_measurements(context.carried.engine_variant.as_ref()),
            ),
        };
        measurements.sort_by_key(|measurement| measurement.depth);
        let initial_depth = context.carried.depth_from_earlier_loops;
        let is_configured = configured_depth.is_some();
        Self { id, limit, measurements, is_configured, target, rate, initial_depth }
    }

    /// One estimate for each limit that the loop's operations have, the nearest first.
    pub fn list_by_operation(context: &LintContext<'a>) -> Vec<Self> {
        let mut rates: Vec<(LimitId, f64)> = Vec::new();
        for operation in &context.carried.operations {
            let Some(limit) = operation.limit.or(context.lineage.limit) else { continue };
            match rates.iter_mut().find(|(other, _)| *other == limit) {
                Some((_, rate)) => *rate += operation.count_per_iteration,
                None => rates.push((limit, operation.count_per_iteration)),
            }
        }
        let engines = context.environment.engines;
        let replaced: Vec<_> =
            rates.iter().flat_map(|it| &engines.get_limit(it.0).replaced).collect();
        rates.retain(|(limit, _)| !replaced.contains(&limit));
        let max_rate = context.carried.depth_per_iteration;
        let estimate = |(limit, rate)| Self::new(context, limit, max_rate.min(rate));
        let mut estimates: Vec<_> = rates.into_iter().map(estimate).collect();
        estimates.sort_by_key(Self::get_first_failure);
        estimates
    }

    fn get_iteration_at(&self, depth: u64) -> u64 {
        ((depth.saturating_sub(self.initial_depth) as f64 / self.rate).ceil() as u64).max(1)
    }

    /// The first iteration that fails or slows down, or `u64::MAX` if there is no measurement.
    pub fn get_first_failure(&self) -> u64 {
        self.measurements.first().map_or(u64::MAX, |first| self.get_iteration_at(first.depth))
    }

    /// Returns `None` if `iterations` is certain to fail by one of `estimates`.
    pub fn find_downgrade_reason(estimates: &[Self], iterations: u64) -> Option<&'static str> {
        let mut reason = "this depth was measured to be slow, but not to fail";
        for estimate in estimates {
            for failure in estimate.measurements.iter().filter(|it| it.outcome != Outcome::Slow) {
                let is_reached = |depth| estimate.get_iteration_at(depth) <= iterations;
                if !is_reached(failure.depth) {
                    continue;
                }
                reason = match failure.max_depth {
                    Some(max) if failure.outcome == Outcome::Rejected && !is_reached(max) => {
                        "whether this depth is rejected depends on the rest of the plan"
                    }
                    _ => estimate.target.find_downgrade_reason(failure)?,
                };
            }
        }
        Some(reason)
    }

    /// One range for each outcome, in the total depth of a value that grows at `total_rate`.
    pub fn list_failure_ranges(&self, total_rate: f64) -> Vec<FailureRange> {
        let to_total_depth = |depth: u64| {
            let added = depth.saturating_sub(self.initial_depth) as f64 * total_rate / self.rate;
            self.initial_depth + added as u64
        };
        let find_range = |outcome| {
            let mut measurements = self.measurements.iter().filter(|it| it.outcome == outcome);
            let max = measurements.clone().map(|it| it.max_depth.unwrap_or(it.depth)).max()?;
            let depths = (to_total_depth(measurements.next()?.depth), to_total_depth(max));
            Some(FailureRange { outcome, operation: self.limit.operation.clone(), depths })
        };
        let outcomes = [Outcome::Slow, Outcome::Rejected, Outcome::Overflow];
        outcomes.into_iter().filter_map(find_range).collect()
    }

    /// The note that lists the outcomes in the order in which they occur.
    pub fn describe_failures(&self, context: &LintContext) -> Option<String> {
        let (title, operation) = (&context.engine.title, &self.limit.operation);
        let Some(first) = self.measurements.first() else {
            return Some(format!("no depth limit has been measured for {operation} in {title}"));
        };
        let (noun, first_build) = (context.get_iteration_noun(), first.build);
        let (mut has_slowdown, mut has_overflow, mut clauses) = (false, false, Vec::new());
        for measurement in &self.measurements {
            let iteration = self.get_iteration_at(measurement.depth);
            // A later slowdown of another build is irrelevant once one build has failed.
            let is_relevant = measurement.build.is_none() || measurement.build == first_build;
            match measurement.outcome {
                Outcome::Slow if is_relevant && !has_slowdown => {
                    has_slowdown = true;
                    let conditions = format_conditions(measurement);
                    clauses
                        .push(format!("it slows down from about {noun} {iteration}{conditions}"));
                }
                Outcome::Overflow if !has_overflow => {
                    has_overflow = true;
                    clauses.push(self.describe_overflows(measurement, noun));
                }
                Outcome::Rejected => {
                    let detail = measurement.detail.as_deref().unwrap_or("it fails");
                    clauses.push(format!("at {noun} {} {detail}", self.format_range(measurement)));
                }
                Outcome::Slow | Outcome::Overflow => {}
            }
        }
        let text = clauses.join("; ");
        Some(match self.is_configured {
            true => text,
            false => {
                format!("measured for {operation} in {title}{}: {text}", describe_dsl(context))
            }
        })
    }

    /// The iteration at which the outcome starts, or their range, as in "49-98".
    fn format_range(&self, measurement: &Measurement) -> String {
        let end =
            measurement.max_depth.map_or_default(|it| format!("-{}", self.get_iteration_at(it)));
        format!("{}{end}", self.get_iteration_at(measurement.depth))
    }

    fn describe_overflows(&self, first: &Measurement, noun: &str) -> String {
        let describe =
            |it| format!("about {noun} {}{}", self.format_range(it), format_conditions(it));
        let start = describe(first);
        match self.measurements.iter().filter(|it| it.outcome == Outcome::Overflow).skip(1).last() {
            None => format!("the stack overflows at {start}"),
            // A range cannot be the end point of another range.
            Some(last) if first.max_depth.or(last.max_depth).is_some() => {
                format!("the stack overflows at {start}, or at {}", describe(last))
            }
            Some(last) => format!("the stack overflows from {start} to {}", describe(last)),
        }
    }
}

/// For example, ", which `Dataset` is assumed to behave like", if a DSL borrows the model.
fn describe_dsl(context: &LintContext) -> String {
    match context.carried.ty {
        Type::UserDefined(id, _)
            if context.engine.claims_any_crate() && !context.is_user_defined() =>
        {
            let name = context.environment.types.get_type_name(id).0;
            format!(", which `{name}` is assumed to behave like")
        }
        _ => String::new(),
    }
}

/// For example, " (debug build, 2 MiB stack, in the optimizer)".
fn format_conditions(measurement: &Measurement) -> String {
    let build = measurement.build.map(|build| match build {
        Build::Debug => "debug build".into(),
        Build::Release => "release build".into(),
    });
    let stack = measurement.stack_mib.map(|size| format!("{size} MiB stack"));
    let parts: Vec<_> = [build, stack, measurement.detail.clone()].into_iter().flatten().collect();
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
}
