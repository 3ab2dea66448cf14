//! The build profile and stack size in the settings, and the measurements that apply to them.

use crate::engines::{Build, Measurement};

/// The default stack size of a main thread on Linux.
const MAIN_STACK_MIB: u32 = 8;

#[derive(Clone, Copy)]
pub struct TargetEnvironment {
    pub build: Option<Build>,
    pub stack_mib: Option<u32>,
}

impl TargetEnvironment {
    /// Falls back to the other build, and to the next smaller stack, if the target is unmeasured.
    pub fn select_measurements(self, all: &[Measurement]) -> Vec<Measurement> {
        let is_build_measured = all.iter().any(|it| self.matches_build(it));
        let matches_stack = |measurement: &Measurement| {
            let Some((target, size)) = self.stack_mib.zip(measurement.stack_mib) else {
                return true;
            };
            let peers =
                all.iter().filter(|it| it.build == measurement.build && !it.is_engine_stack);
            let nearest = peers.filter_map(|it| it.stack_mib).filter(|&it| it <= target).max();
            measurement.is_engine_stack || nearest.is_none_or(|nearest| nearest == size)
        };
        all.iter()
            .filter(|it| (self.matches_build(it) || !is_build_measured) && matches_stack(it))
            .cloned()
            .collect()
    }

    fn matches_build(self, measurement: &Measurement) -> bool {
        self.build.zip(measurement.build).is_none_or(|(target, build)| target == build)
    }

    /// Returns the reason why the target may not fail where `measurement` did.
    pub fn find_downgrade_reason(self, measurement: &Measurement) -> Option<&'static str> {
        let is_smaller_than = |size| measurement.stack_mib.is_some_and(|it| it < size);
        match (self.build, measurement.build) {
            (None, Some(Build::Debug)) if is_smaller_than(MAIN_STACK_MIB) => {
                Some("this depth was measured to fail only in a debug build on a small stack")
            }
            (Some(Build::Release), Some(Build::Debug)) => {
                Some("the limit has not been measured in a release build")
            }
            _ if !measurement.is_engine_stack && self.stack_mib.is_some_and(is_smaller_than) => {
                Some("the limit has not been measured on a stack as large as `stack-mib`")
            }
            _ => None,
        }
    }
}
