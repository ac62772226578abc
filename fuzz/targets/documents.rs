//! The flatteners: a document that loads cleanly has each of its words in some table.
#![no_main]

use serde_json::Value;
use trommel_report::Status;

fn assert_kept(value: &Value, tables: &str) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| assert_kept(item, tables)),
        Value::Object(members) => members.values().for_each(|member| assert_kept(member, tables)),
        Value::String(word) if word.len() > 5 && word.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
            assert!(tables.contains(word), "{word} is lost");
        }
        _ => {}
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if !matches!(data.first(), Some(b'{' | b'[' | b'<')) {
        return;
    }
    let loaded = trommel_fuzz::load_unruled(data);
    if let (Status::Ok, Ok(document)) = (loaded.report.status, serde_json::from_slice(data)) {
        let tables = loaded.files.iter().filter(|(path, _)| path.ends_with(".csv"));
        assert_kept(&document, &tables.map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect::<String>());
    }
});
