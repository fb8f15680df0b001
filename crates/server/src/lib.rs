//! Serves one trace to the browser viewer. No other crate knows HTTP.
//!
//! The server listens on loopback only, and since login nodes are shared, answers only requests
//! whose path begins with its random token. It never writes, and hands out only source files
//! that the trace names and that lie under a root which the user allowed.
//! A reply grows with the pixels asked for or with the trace's tables, never with its events.

#![forbid(unsafe_code)]

mod guard;
mod refusal;
mod routes;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZero;

use weftline_query::{Feed, SourceRoots, Subject};
use weftline_store::Trace;

use crate::guard::Token;

/// Why the server cannot run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Another program listens on the chosen port.
    #[error("port {0} is already in use")]
    PortInUse(u16),
    /// The system refused the socket for another reason.
    #[error("cannot listen on port {0}")]
    Listen(u16, #[source] io::Error),
    /// The system gave no random bytes for the token.
    #[error("cannot make a random token: {0}")]
    Token(getrandom::Error),
    /// Serving failed.
    #[error("the server stopped")]
    Serve(#[from] io::Error),
}

/// A server that holds its port. Connections queue until [`Server::run`] answers them.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    token: Token,
    feed: Feed,
}

impl Server {
    /// Takes a loopback port, or any free one for 0. The page shows `name` as the trace's title.
    pub fn bind(
        trace: Trace,
        name: String,
        sources: SourceRoots,
        port: u16,
    ) -> Result<Self, Error> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| match error.kind() {
                io::ErrorKind::AddrInUse => Error::PortInUse(port),
                _ => Error::Listen(port, error),
            })?;
        let address = listener.local_addr()?;
        let token = Token::random().map_err(Error::Token)?;
        Ok(Self { listener, address, token, feed: Feed::new(Subject::new(trace, name, sources)) })
    }

    /// The page's address. It holds the token: whoever knows it can read the trace.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.token.as_str())
    }

    /// Says that the run is still going, and gives the way to hand in newer traces of it.
    pub fn feed(&self) -> Feed {
        self.feed.begin();
        self.feed.clone()
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Answers requests until the process ends.
    pub fn run(self) -> Result<(), Error> {
        // A browser keeps six connections to a server, so more query threads would sit idle.
        let threads = std::thread::available_parallelism().map_or(2, NonZero::get).clamp(4, 6);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(threads)
            .build()?;
        self.listener.set_nonblocking(true)?;
        let router = routes::router(self.feed, self.token);
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
        })?;
        Ok(())
    }
}
