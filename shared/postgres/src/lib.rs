//! A PostgreSQL table as an input. A load reads its inputs more than once, so the table is first copied, by one
//! statement and so in one snapshot, into JSON Lines: numbers keep their digits and their type, and nulls stay nulls.

use std::{
    error::Error as _,
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use postgres::{Config, config::SslMode, types::Type};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

/// None of these holds the URL, and so none the password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    System(#[from] io::Error),
}

pub fn is_url(input: &str) -> bool {
    input.starts_with("postgres://") || input.starts_with("postgresql://")
}

pub struct Table {
    config: Config,
    /// As the URL gives it: `name` or `schema.name`.
    pub name: String,
}

impl Table {
    /// `postgres://user:password@host/database?table=NAME`, with any other parameter of a connection.
    pub fn parse(url: &str) -> Result<Self, Error> {
        let usage = |cause: &str| Error::Usage(format!("a PostgreSQL URL {cause}"));
        let mut url =
            Url::parse(url).map_err(|_| usage("is not valid; percent-encode any `/`, `#` or `?` in its password"))?;
        let name = url.query_pairs().find(|(key, _)| key == "table").map(|(_, name)| name.into_owned());
        let name = name.filter(|name| !name.is_empty()).ok_or_else(|| usage("must end in `?table=NAME`"))?;
        // The certificate and the host's name are always verified, so the three modes that ask for TLS are one.
        let others = url.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("table="));
        let others: Vec<&str> =
            others.map(|pair| if pair.starts_with("sslmode=verify-") { "sslmode=require" } else { pair }).collect();
        url.set_query(Some(others.join("&")).filter(|query| !query.is_empty()).as_deref());
        let mut config: Config =
            url.as_str().parse().map_err(|_| usage("has a parameter that is not known, or not valid"))?;
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(30));
        }
        Ok(Self { config, name })
    }

    pub fn copy_to(&self, out: &mut impl Write) -> Result<(), Error> {
        let failure = |error: postgres::Error| self.failure(&error);
        let mut client = self.connect().map_err(failure)?;
        client
            .batch_execute("set timezone = 'UTC'; set extra_float_digits = 3; set bytea_output = 'hex'")
            .map_err(failure)?;
        let table = self.name.splitn(2, '.').map(quoted).collect::<Vec<_>>().join(".");
        let described = client.prepare(&format!("select * from {table}")).map_err(failure)?;
        // A JSON column is a value of the table's, not a part of its shape.
        let cast = |kind: &Type| {
            if [Type::JSON, Type::JSONB, Type::JSON_ARRAY, Type::JSONB_ARRAY].contains(kind) { "::text" } else { "" }
        };
        let columns: Vec<String> = described
            .columns()
            .iter()
            .map(|column| format!("{}{}", quoted(column.name()), cast(column.type_())))
            .collect();
        // JSON holds neither control character bare, so this CSV is the lines as they are.
        let copy = format!(
            "copy (select row_to_json(record.*) from (select {} from {table}) record) to stdout (format csv, quote e'\\x01', delimiter e'\\x02')",
            columns.join(", ")
        );
        let copied = io::copy(&mut client.copy_out(&copy).map_err(failure)?, out);
        let interrupted = |error: io::Error| error.downcast().map_or_else(Error::System, failure);
        if copied.map_err(interrupted)? == 0 {
            out.write_all(b"[]")?;
        }
        Ok(out.flush()?)
    }

    fn connect(&self) -> Result<postgres::Client, postgres::Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let tls = tls.with_safe_default_protocol_versions().expect("the default provider has the default versions");
        let tls = MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth());
        self.config.connect(tls)
    }

    fn failure(&self, error: &postgres::Error) -> Error {
        let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        let is_certificate = self.config.get_ssl_mode() != SslMode::Disable && cause.contains("certificate");
        let advice =
            if is_certificate { "; name its authority in SSL_CERT_FILE, or add `sslmode=disable`" } else { "" };
        let message = format!("cannot read table {}: {cause}{advice}", self.name);
        // These classes are a wrong name, password or right; the others are the server's or the network's.
        let is_mistake = error
            .code()
            .is_some_and(|state| ["28", "3D", "3F", "42"].iter().any(|class| state.code().starts_with(class)));
        if is_mistake { Error::Usage(message) } else { io::Error::other(message).into() }
    }
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}
