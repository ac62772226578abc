//! The vector paths against the reference.
#![no_main]

#[path = "../../shared/formats/tests/tokenizer/records.rs"]
mod records;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [width, variant, body @ ..] = data else { return };
    let width = usize::from(width % 4) + 1;
    let file = [&b"h0,h1,h2,h3"[..3 * width - 1], b"\n", body].concat();
    records::assert_paths_agree(&file, width, *variant);
});
