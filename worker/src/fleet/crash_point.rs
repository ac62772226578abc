//! Named places at which a test can stop a debug build, in order to kill or freeze it there.

use std::{env, fmt::Display, fs, path::PathBuf, process, thread, time::Duration};

/// A file in `$TROMMEL_CRASH_POINTS/armed` arms the points whose `point@subject` starts with its name. The first
/// process to reach one moves the file to `reached/PID`, and waits there until it is gone.
pub fn crash_point(point: &str, subject: impl Display) {
    if !cfg!(debug_assertions) {
        return;
    }
    let Some(folder) = env::var_os("TROMMEL_CRASH_POINTS").map(PathBuf::from) else { return };
    let (name, reached) = (format!("{point}@{subject}"), folder.join(format!("reached/{}", process::id())));
    for armed in fs::read_dir(folder.join("armed")).into_iter().flatten().flatten() {
        if name.starts_with(&*armed.file_name().to_string_lossy()) && fs::rename(armed.path(), &reached).is_ok() {
            while reached.exists() {
                thread::sleep(Duration::from_millis(10));
            }
        }
    }
}
