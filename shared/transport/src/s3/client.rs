//! The process's S3 clients, and what their errors mean.

use std::{env, error::Error, io, sync::LazyLock, time::Duration};

use aws_config::{BehaviorVersion, Region, SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use aws_sdk_s3::{
    Client,
    config::{
        RequestChecksumCalculation, ResponseChecksumValidation, StalledStreamProtectionConfig,
        retry::{RetryPartition, TokenBucket},
    },
    error::{ProvideErrorMetadata, SdkError},
};
use prometheus::{IntCounter, IntCounterVec, register_int_counter, register_int_counter_vec};
use tokio::sync::OnceCell;

use crate::{Location, root_cause, store::changed};

/// How often one request is made before its failure is an outage.
pub const TRIES: u32 = 6;

/// How long the store may be silent.
pub static PATIENCE: LazyLock<Duration> = LazyLock::new(|| {
    let seconds = env::var("TROMMEL_S3_TIMEOUT").ok().and_then(|seconds| seconds.parse::<u16>().ok());
    Duration::from_secs(seconds.unwrap_or(30).max(1).into())
});

pub static BYTES_READ: LazyLock<IntCounter> = LazyLock::new(|| {
    register_int_counter!("trommel_store_read_bytes_total", "Bytes downloaded from S3.").expect("a new name")
});

static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    register_int_counter_vec!("trommel_store_requests_total", "Requests made of S3.", &["request"]).expect("a new name")
});

/// The client for a request that is answered at once.
pub async fn quick(request: &'static str) -> &'static Client {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    REQUESTS.with_label_values(&[request]).inc();
    CLIENT.get_or_init(|| client(*PATIENCE)).await
}

/// The client for a request that moves many bytes before it is answered.
pub async fn slow(request: &'static str) -> &'static Client {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    REQUESTS.with_label_values(&[request]).inc();
    CLIENT.get_or_init(|| client(10 * *PATIENCE)).await
}

async fn client(patience: Duration) -> Client {
    static SETTINGS: OnceCell<SdkConfig> = OnceCell::const_new();
    let settings = SETTINGS.get_or_init(|| aws_config::load_defaults(BehaviorVersion::latest())).await;
    let is_aws = settings.endpoint_url().is_none() && env::var_os("AWS_ENDPOINT_URL_S3").is_none();
    let timeouts = TimeoutConfig::builder().connect_timeout(Duration::from_secs(5)).operation_attempt_timeout(patience);
    let config = aws_sdk_s3::config::Builder::from(settings)
        .region(settings.region().cloned().unwrap_or(Region::from_static("us-east-1")))
        .force_path_style(!is_aws)
        .retry_config(RetryConfig::standard().with_max_attempts(TRIES).with_initial_backoff(backoff(0)))
        // The usual quota of retries is for a whole process, and one blip would spend it on the requests that are out.
        .retry_partition(RetryPartition::custom("s3").token_bucket(TokenBucket::unlimited()).build())
        .timeout_config(timeouts.build())
        // It would take a reader that is busy for a store that has stalled.
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        // Many stores refuse the newer checksums, and they do not apply to ranges.
        .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
        .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
    Client::from_conf(config.build())
}

pub fn backoff(failures: u32) -> Duration {
    Duration::from_millis(100 << failures)
}

pub fn split(location: &Location) -> io::Result<(&str, &str)> {
    let invalid = || io::Error::new(io::ErrorKind::InvalidFilename, format!("{location} is not an s3:// URL"));
    location.bucket_and_key().ok_or_else(invalid)
}

pub fn status<E>(error: &SdkError<E>) -> Option<u16> {
    error.raw_response().map(|response| response.status().as_u16())
}

/// Only what the store says of this very object is final. Bad or expired credentials are an outage.
pub fn failure<E: ProvideErrorMetadata + Error + 'static>(error: SdkError<E>) -> io::Error {
    let kind = match (status(&error), error.code()) {
        (Some(412 | 416), _) => return changed(),
        (_, Some("NoSuchUpload")) => io::ErrorKind::Other,
        (Some(404), _) => io::ErrorKind::NotFound,
        (Some(403), None | Some("AccessDenied" | "InvalidObjectState")) => io::ErrorKind::PermissionDenied,
        // The object needs a key that is not to be had, or the bucket wants of a write what is never sent.
        (_, Some("InvalidRequest" | "PermanentRedirect" | "KMS.DisabledException" | "KMS.NotFoundException")) => {
            io::ErrorKind::PermissionDenied
        }
        (_, Some("KeyTooLongError" | "InvalidBucketName" | "XMinioInvalidObjectName")) => {
            io::ErrorKind::InvalidFilename
        }
        _ => io::ErrorKind::Other,
    };
    let cause = match (status(&error), error.code()) {
        (Some(status), Some(code)) => format!("S3 answered {status} {code}"),
        (Some(status @ 300..), None) => format!("S3 answered {status}"),
        _ => format!("no answer from S3: {}", root_cause(&error)),
    };
    io::Error::new(kind, cause)
}
