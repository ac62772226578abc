//! Talking to a person, on standard error.

use std::{
    fmt::Display,
    io::{self, Write},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use trommel_report::page::is_unprintable;

/// Unlike `eprintln!`, does not panic when nobody is listening.
pub fn tell(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

/// Text from a file, with control characters shown rather than obeyed.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Shows only in a terminal, and leaves nothing behind.
pub fn progress_bar(bytes: u64, quiet: bool) -> ProgressBar {
    let target = if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr_with_hz(10) };
    let style = ProgressStyle::with_template(
        "{wide_bar:.cyan/dim} {percent:>3}% of {total_bytes}  {bytes_per_sec}  {eta} left",
    );
    ProgressBar::with_draw_target(Some(bytes), target)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
