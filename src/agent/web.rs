//! The agent's HTTP servers. They share one thread, so a plugin that exhausts the process limit cannot starve them.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context as Task, Poll};

use anyhow::{Context, Result};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::{Body, Bytes, Frame, Incoming};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

/// Those of the model, the services and the lab's other servers.
pub const LAB_PORTS: std::ops::Range<u16> = 29400..30000;
pub const LARGEST_BODY: usize = 16 << 20;

pub type Request = hyper::Request<Bytes>;
pub type Response = hyper::Response<Either<Full<Bytes>, Streamed>>;

/// A body that goes on until its sender is dropped.
pub struct Streamed(mpsc::UnboundedReceiver<Bytes>);

impl Body for Streamed {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, task: &mut Task) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(task).map(|chunk| chunk.map(|bytes| Ok(Frame::data(bytes))))
    }
}

pub trait Handler: Send + Sync + 'static {
    /// `None` drops the connection.
    fn handle(&self, request: Request) -> impl Future<Output = Option<Response>> + Send;

    /// A request was not read, being too large or cut short.
    fn missed(&self) {}
}

pub fn response(status: u16, content_type: &str, body: impl Into<Bytes>) -> Option<Response> {
    hyper::Response::builder()
        .status(status)
        .header("content-type", content_type)
        .body(Either::Left(Full::new(body.into())))
        .ok()
}

/// A response of 200, and the sender of its body.
pub fn streamed(content_type: &str) -> (mpsc::UnboundedSender<Bytes>, Option<Response>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (
        sender,
        hyper::Response::builder().header("content-type", content_type).body(Either::Right(Streamed(receiver))).ok(),
    )
}

/// Dropping it closes every listener and connection.
pub struct Web {
    runtime: Handle,
    running: Option<(oneshot::Sender<()>, std::thread::JoinHandle<()>)>,
}

impl Web {
    pub fn start() -> Result<Web> {
        let (runtime, (stop, stopped)) = (Builder::new_current_thread().enable_all().build()?, oneshot::channel());
        let handle = runtime.handle().clone();
        let thread = std::thread::Builder::new().spawn(move || drop(runtime.block_on(stopped)))?;
        Ok(Web { runtime: handle, running: Some((stop, thread)) })
    }

    /// For a handler that starts servers of its own. Dropping it closes nothing.
    pub fn share(&self) -> Web {
        Web { runtime: self.runtime.clone(), running: None }
    }

    pub fn runtime(&self) -> &Handle {
        &self.runtime
    }

    pub fn listen(
        &self,
        address: SocketAddr,
        tls: Option<TlsAcceptor>,
        handler: Arc<impl Handler>,
    ) -> Result<JoinHandle<()>> {
        let _inside = self.runtime.enter();
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind(address).with_context(|| format!("cannot listen on {address}"))?;
        let listener = socket.listen(128)?;
        Ok(self.runtime.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                let _ = stream.set_nodelay(true);
                let (tls, handler) = (tls.clone(), handler.clone());
                connections.spawn(async move {
                    match tls {
                        Some(tls) => converse(tls.accept(stream).await.ok()?, handler).await,
                        None => converse(stream, handler).await,
                    }
                });
            }
        }))
    }

    /// Closes a listener and its connections before it returns.
    pub fn close(&self, listener: JoinHandle<()>) {
        listener.abort();
        let _ = self.runtime.block_on(listener);
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

pub async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, handler: Arc<impl Handler>) -> Option<()> {
    let answer = |request: hyper::Request<Incoming>| {
        let handler = handler.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = Limited::new(body, LARGEST_BODY).collect().await.inspect_err(|_| handler.missed()).ok();
            let Some(body) = body else { return Err(std::io::Error::other("unread")) };
            let response = handler.handle(Request::from_parts(head, body.to_bytes())).await;
            response.ok_or_else(|| std::io::Error::other("dropped"))
        }
    };
    // A client that sends and leaves at once must still be heard.
    let mut server = hyper::server::conn::http1::Builder::new();
    server.half_close(true).serve_connection(TokioIo::new(stream), hyper::service::service_fn(answer)).await.ok()
}
