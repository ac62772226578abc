//! Calls to a dispatcher.

use std::{io, time::Duration};

use reqwest::{Method, Url, blocking, redirect};
use serde::{Serialize, de::DeserializeOwned};
use trommel_dispatcher::Refused;
use trommel_transport::root_cause;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Address {
    /// The dispatcher
    #[arg(long, env = "TROMMEL_URL", default_value = "http://127.0.0.1:8080")]
    url: Url,
    /// Its bearer token
    #[arg(long, env = "TROMMEL_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub struct Client {
    address: Address,
    http: blocking::Client,
}

impl Address {
    pub fn connect(self) -> Result<Client, Failure> {
        // Listing a large prefix takes a while.
        let http = blocking::Client::builder().timeout(Duration::from_secs(300)).redirect(redirect::Policy::none());
        let http = match self.url.scheme() {
            "https" => http,
            // Reading the system's certificates is slow, and fails where there are none.
            "http" => http.tls_certs_only([]),
            _ => return Err(Failure::Usage("`--url` must start with http:// or https://".into())),
        };
        let http = http.connect_timeout(Duration::from_secs(10)).build().map_err(io::Error::other)?;
        Ok(Client { address: self, http })
    }
}

impl Client {
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.send(self.request(Method::GET, path))
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Failure> {
        self.send(self.request(Method::POST, path).json(body))
    }

    fn request(&self, method: Method, path: &str) -> blocking::RequestBuilder {
        let Address { url, token } = &self.address;
        let request = self.http.request(method, format!("{}/v1/{path}", url.as_str().trim_end_matches('/')));
        token.iter().fold(request, |request, token| request.bearer_auth(token.trim()))
    }

    fn send<T: DeserializeOwned>(&self, request: blocking::RequestBuilder) -> Result<T, Failure> {
        let origin = self.address.url.origin().ascii_serialization();
        let failed = |error: reqwest::Error| {
            let cause = root_cause(&error);
            io::Error::other(format!("no answer from a dispatcher at {origin}: {cause}; `--url` names it"))
        };
        let response = request.send().map_err(failed)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.json().map_err(failed)?);
        }
        let error = response.json().map_or_else(|_| format!("{origin} answered {status}"), |Refused { error }| error);
        Err(if status.is_client_error() { Failure::Usage(error) } else { io::Error::other(error).into() })
    }
}
