//! The JSON Schema of a rules file, made from the types that parse it.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};

use crate::file::Document;

/// In draft 7, which is what editors read.
pub fn json_schema() -> String {
    format!("{:#}\n", SchemaSettings::draft07().into_generator().into_root_schema_for::<Document>().as_value())
}

macro_rules! described {
    ($(#[$doc:meta])* $name:ident = $types:tt) => {
        $(#[$doc])*
        pub(crate) enum $name {}

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": $types })
            }
        }
    };
}

described!(
    /// Text that YAML would take for something else, which the rules read as written.
    Scalar = ["string", "number", "boolean", "null"]
);
described!(Headings = ["string", "integer", "array"]);
