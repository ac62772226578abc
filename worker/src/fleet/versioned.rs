//! Every record and message is JSON in an envelope that names its version.

use std::io;

use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    body: T,
}

pub fn encode(body: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&Envelope { version: VERSION, body }).expect("keys are strings, and locations are URLs")
}

/// The error never quotes the bytes, which may hold cell values.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    let cause = match serde_json::from_slice(bytes) {
        Ok(Envelope { version: VERSION, body }) => return Ok(body),
        _ => match serde_json::from_slice::<Envelope<IgnoredAny>>(bytes) {
            Ok(Envelope { version, .. }) if version != VERSION => {
                format!("it is of version {version}, and this release reads version {VERSION}")
            }
            _ => "it is malformed".into(),
        },
    };
    Err(io::Error::new(io::ErrorKind::InvalidData, cause))
}
