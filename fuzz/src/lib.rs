//! Code shared by the fuzz targets.

mod analysis;
mod mutation;

pub use analysis::analyze_files;
pub use mutation::mutate;

/// Defines a target that passes the input, as text, to a function.
#[macro_export]
macro_rules! define_target {
    ($analyze:expr) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
            let analyze: fn(&str) = $analyze;
            analyze(&String::from_utf8_lossy(bytes));
        });
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate(data, size, max_size, seed)
        });
    };
}
