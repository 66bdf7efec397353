//! A store that machines share results through: a folder, an S3 bucket, or an HTTP server that takes `PUT`.

use super::connection::{Connector, MAX_RECORD_BYTES};
use anyhow::{Context as _, bail, ensure};
use object_store::aws::AmazonS3Builder;
use object_store::http::HttpBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{ClientConfigKey, Error, ObjectStore, ObjectStoreExt, ObjectStoreScheme};
use std::future::Future;
use std::sync::OnceLock;
use std::time::Duration;
use url::{Position, Url};

/// The longest wait for one request. Parsing a file again is about as fast.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Remote {
    store: Box<dyn ObjectStore>,
    folder: Key,
    runtime: tokio::runtime::Runtime,
    may_write: bool,
    /// After the store has failed to answer, no more requests are made.
    failure: OnceLock<String>,
    /// After it has refused a record, it is only read.
    refused_write: OnceLock<String>,
    /// This is no fault if another record could be read. A bucket that may not be listed refuses to say that it lacks
    /// a record, so for a bucket it is enough that one could be written.
    refused_read: OnceLock<String>,
    has_worked: OnceLock<()>,
    is_bucket: bool,
    damage: OnceLock<String>,
}

/// No error of this names the address, which may hold a password.
fn parse(address: &str) -> anyhow::Result<Url> {
    let Some((_, rest)) = address.split_once("://") else {
        let has_login = address.split_once('@').is_some_and(|(login, _)| login.contains(':') && !login.contains('/'));
        ensure!(!has_login, "an address with a password must start with http:// or https://");
        let folder = Url::from_directory_path(crate::base::files::real(address.as_ref()));
        return folder.ok().context("it is no folder's path");
    };
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    ensure!(
        !(host.contains(':') && path.contains('@')),
        "write '/', '?' and '#' in a password as %2F, %3F and %23, and '@' in a path as %40"
    );
    Ok(Url::parse(address)?)
}

fn bucket(url: &Url) -> anyhow::Result<impl ObjectStore> {
    let mut builder = AmazonS3Builder::new().with_url(url.as_str()).with_http_connector(Connector::default());
    for (name, value) in std::env::vars_os() {
        let (Some(name), Some(value)) = (name.to_str().filter(|name| name.starts_with("AWS_")), value.to_str()) else {
            continue;
        };
        let is_endpoint = name.starts_with("AWS_ENDPOINT");
        ensure!(
            !(is_endpoint && value.contains('@')),
            "{name} must hold no password; give the keys in AWS_* variables"
        );
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
        if is_endpoint && value.starts_with("http://") {
            builder = builder.with_allow_http(true);
        }
    }
    Ok(builder.build()?)
}

impl Remote {
    pub(crate) fn open(address: &str, may_write: bool) -> anyhow::Result<Self> {
        let mut url = parse(address)?;
        let connector = Connector::logging_in_to(&mut url);
        url.set_query(None);
        // reqwest takes its ciphers from here, and a second call only fails.
        #[allow(deprecated, reason = "the other provider needs CMake to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (scheme, folder) = ObjectStoreScheme::parse(&url)?;
        let store: Box<dyn ObjectStore> = match scheme {
            ObjectStoreScheme::Local => Box::new(LocalFileSystem::new()),
            ObjectStoreScheme::AmazonS3 => Box::new(bucket(&url)?),
            ObjectStoreScheme::Http => {
                let server = HttpBuilder::new().with_url(&url[..Position::BeforePath]).with_http_connector(connector);
                Box::new(server.with_config(ClientConfigKey::AllowHttp, (url.scheme() == "http").to_string()).build()?)
            }
            _ => bail!("it is no folder, s3:// bucket or http(s):// server"),
        };
        Ok(Self {
            store,
            folder,
            runtime: tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
            may_write,
            is_bucket: scheme == ObjectStoreScheme::AmazonS3,
            failure: OnceLock::new(),
            refused_write: OnceLock::new(),
            refused_read: OnceLock::new(),
            has_worked: OnceLock::new(),
            damage: OnceLock::new(),
        })
    }

    /// The one warning of a run, if anything went wrong.
    pub(super) fn warning(&self) -> Option<String> {
        if let Some(cause) = self.refused_write.get() {
            return Some(format!("results could not be stored in the remote cache: {cause}"));
        }
        let never_read = self.refused_read.get().filter(|_| self.has_worked.get().is_none());
        let cause = self.failure.get().or(self.damage.get()).or(never_read)?;
        Some(format!("some jobs ran without the remote cache: {cause}"))
    }

    pub(super) fn note_damage(&self, name: &str) {
        self.damage.get_or_init(|| format!("its record '{name}' is damaged"));
    }

    fn key(&self, name: &str) -> Key {
        self.folder.parts().chain(Key::from(name).parts()).collect()
    }

    /// `None` if the store does not answer in time, or has failed before.
    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Option<object_store::Result<T>> {
        if self.failure.get().is_some() {
            return None;
        }
        let answer = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, request).await });
        if answer.is_err() {
            let _ = self.failure.set(format!("it did not answer within {} s", PATIENCE.as_secs()));
        }
        answer.ok()
    }

    pub(super) fn get(&self, name: &str) -> Option<Vec<u8>> {
        let request = async {
            let found = self.store.get(&self.key(name)).await?;
            Ok(if found.meta.size > MAX_RECORD_BYTES as u64 { Vec::new() } else { found.bytes().await?.into() })
        };
        match self.wait(request)? {
            Ok(record) => {
                let _ = self.has_worked.set(());
                return Some(record);
            }
            Err(Error::NotFound { .. }) => {}
            Err(error @ Error::PermissionDenied { .. }) => _ = self.refused_read.set(error.to_string()),
            Err(error) => _ = self.failure.set(error.to_string()),
        }
        None
    }

    pub(super) fn put(&self, name: &str, bytes: Vec<u8>) {
        if !self.may_write || self.refused_write.get().is_some() {
            return;
        }
        match self.wait(self.store.put(&self.key(name), bytes.into())) {
            Some(Ok(_)) if self.is_bucket => _ = self.has_worked.set(()),
            Some(Err(error)) => _ = self.refused_write.set(error.to_string()),
            _ => {}
        }
    }
}
