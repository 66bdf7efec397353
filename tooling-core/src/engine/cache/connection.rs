//! The HTTP connection to a remote store. It logs in, and hands on each answer whole and without secrets.

use base64::Engine as _;
use futures_util::StreamExt;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderValue};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use percent_encoding::percent_decode_str;
use url::Url;

/// A longer answer is cut, and then reads as a damaged record.
pub(super) const MAX_RECORD_BYTES: usize = 256 << 20;

#[derive(Debug, Default)]
pub(super) struct Connector {
    login: Option<HeaderValue>,
}

impl Connector {
    /// Takes the name and the password out of an address, so that no message can show them.
    pub(super) fn logging_in_to(url: &mut Url) -> Self {
        if url.username().is_empty() && url.password().is_none() {
            return Self::default();
        }
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let encoded = base64::engine::general_purpose::STANDARD.encode(percent_decode_str(&login).collect::<Vec<_>>());
        let mut login = HeaderValue::try_from(format!("Basic {encoded}")).ok();
        login.iter_mut().for_each(|login| login.set_sensitive(true));
        let _ = (url.set_username(""), url.set_password(None));
        Self { login }
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Connection { client, login: self.login.clone() }))
    }
}

#[derive(Debug)]
struct Connection {
    client: HttpClient,
    login: Option<HeaderValue>,
}

#[async_trait::async_trait]
impl HttpService for Connection {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        request.headers_mut().extend(self.login.clone().map(|login| (AUTHORIZATION, login)));
        let (mut head, body) = self.client.execute(request).await?.into_parts();
        let (mut chunks, mut whole) = (body.bytes_stream(), Vec::new());
        while whole.len() < MAX_RECORD_BYTES
            && let Some(chunk) = chunks.next().await
        {
            whole.extend_from_slice(&chunk?);
        }
        if !head.status.is_success() {
            whole = error_code(&String::from_utf8_lossy(&whole)).unwrap_or_default().into();
        }
        // The store's client refuses an answer that does not say how long it is.
        head.headers.insert(CONTENT_LENGTH, whole.len().into());
        Ok(HttpResponse::from_parts(head, whole.into()))
    }
}

/// S3's name for an error, such as `NoSuchBucket`. The rest of its page may quote the request, with its token.
fn error_code(page: &str) -> Option<&str> {
    Some(page.split_once("<Code>")?.1.split_once("</Code>")?.0)
}
