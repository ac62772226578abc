//! Any rules, and after a NUL, an upload to load by them.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = data.splitn(2, |byte| *byte == 0);
    if let Some(Ok(rules)) = parts.next().map(str::from_utf8) {
        trommel_fuzz::load(rules, parts.next().unwrap_or_default());
    }
});
