//! What the languages share when they find the jobs that code builds.
//!
//! Each object that receives settings (a builder, a map or a command) has a [`SettingStore`], and
//! is one job on each execution path.

pub mod names;
mod secrets;
mod store;
mod variants;

pub use secrets::find_sensitive_spans;
pub use store::SettingStore;
pub use variants::{Arm, Guard, GuardedSetting, JobVariant, Submission, select_jobs};
