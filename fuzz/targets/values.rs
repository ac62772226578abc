//! Every parser, and every quick path against it.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [low, high, value @ ..] = data else { return };
    if let Some(value) = str::from_utf8(value).ok().filter(|value| !value.contains('\0')) {
        trommel_engine::assert_all_agree(value, u16::from_le_bytes([*low, *high]));
    }
});
