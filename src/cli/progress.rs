//! A spinner for a run that takes longer than `DISPLAY_DELAY`.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const DISPLAY_DELAY: Duration = Duration::from_millis(500);
const TICK_INTERVAL: Duration = Duration::from_millis(100);

/// Runs `task`, shows the name of each stage that it reports, and then clears the line.
pub fn show_spinner<T>(task: impl FnOnce(&(dyn Fn(&'static str) + Sync)) -> T) -> T {
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("a template");
            let spinner = ProgressBar::new_spinner().with_style(style);
            let mut stage = "";
            loop {
                match receiver.recv_timeout(TICK_INTERVAL) {
                    Ok(next) => stage = next,
                    Err(RecvTimeoutError::Timeout) if spinner.elapsed() < DISPLAY_DELAY => {}
                    Err(RecvTimeoutError::Timeout) => {
                        spinner.set_message(format!("{stage} ({} s)", spinner.elapsed().as_secs()));
                        spinner.tick();
                    }
                    Err(RecvTimeoutError::Disconnected) => break spinner.finish_and_clear(),
                }
            }
        });
        task(&move |stage| _ = sender.send(stage))
    })
}
