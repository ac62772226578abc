//! Any text, from the sniffer through inferred rules to a load.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(trommel_fuzz::load_unruled(data)));
