//! Stand-ins, in the JSON Schema, for values that the rules read more loosely than their types say.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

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
