//! The manifest's services. The agent stands in front of each, which is how every kind gets receipts and TLS.

mod authority;
mod backend;
mod front;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

use super::journal::Journal;
use super::stand_in::StandIn;
use super::web::Web;
use crate::protocol::Variables;
use crate::protocol::rig::Rig;
use crate::protocol::service::{Service, ServiceAction};
use backend::Backend;
use front::Front;

const FIRST_FRONT_PORT: u16 = 29410;
const FIRST_BACKEND_PORT: u16 = 29710;

pub struct Services<'a> {
    web: &'a Web,
    pub tls: Option<TlsAcceptor>,
    all: Vec<Running<'a>>,
}

struct Running<'a> {
    declared: &'a Service,
    /// Behind `urlEnv`.
    address: SocketAddr,
    /// Behind `hosts`: a loopback address of its own, so that it can have ports 80 and 443.
    named_address: Ipv4Addr,
    front: Arc<Front>,
    listeners: Vec<JoinHandle<()>>,
    backend: Option<Backend<'a>>,
}

impl<'a> Services<'a> {
    pub fn start(rig: &'a Rig, web: &'a Web, journal: &Journal, stand_in: &Arc<StandIn>) -> Result<Services<'a>> {
        let names: Vec<String> = rig.services.iter().flat_map(|service| service.hosts.clone()).collect();
        let tls = if names.is_empty() && !rig.has_stand_in() { None } else { Some(authority::certify(names)?) };
        let mut services = Services { web, tls, all: Vec::new() };
        for (index, declared) in (0u16..).zip(&rig.services) {
            let port = declared.port.unwrap_or(FIRST_BACKEND_PORT + index);
            // The control needs only the same environment.
            let has_backend =
                (declared.command.is_some() || declared.image.is_some()) && rig.plugins().next().is_some();
            services.all.push(Running {
                declared,
                address: (Ipv4Addr::LOCALHOST, FIRST_FRONT_PORT + index).into(),
                named_address: Ipv4Addr::from_bits(Ipv4Addr::new(127, 0, 1, 1).to_bits() + u32::from(index)),
                front: Arc::new(Front::new(
                    declared.clone(),
                    has_backend.then_some(port),
                    journal.clone(),
                    stand_in.clone(),
                )),
                listeners: Vec::new(),
                backend: has_backend.then(|| Backend::new(declared, port, rig, journal.clone())),
            });
            services.apply(&declared.name, ServiceAction::Reset)?;
        }
        Ok(services)
    }

    pub fn apply(&mut self, name: &str, action: ServiceAction) -> Result<()> {
        let service = self.all.iter_mut().find(|it| it.declared.name == name).context("no such service")?;
        if action == ServiceAction::Stop {
            service.listeners.drain(..).for_each(|listener| self.web.close(listener));
        }
        if let Some(backend) = &mut service.backend {
            backend.apply(action).with_context(|| format!("service {name} did not start"))?;
        }
        if action == ServiceAction::Reset {
            service.front.rewind();
        }
        if action != ServiceAction::Stop && service.listeners.is_empty() {
            let named =
                [((service.named_address, 80).into(), None), ((service.named_address, 443).into(), self.tls.clone())];
            let fixed = service.declared.listen.map(|port| ((Ipv4Addr::LOCALHOST, port).into(), None));
            let addresses = named
                .into_iter()
                .filter(|_| !service.declared.hosts.is_empty())
                .chain([(service.address, None)])
                .chain(fixed);
            service.listeners = addresses
                .map(|(address, tls)| self.web.listen(address, tls, service.front.clone()))
                .collect::<Result<_>>()?;
        }
        Ok(())
    }

    pub fn reset(&mut self) -> Result<()> {
        let names: Vec<&str> = self.all.iter().map(|service| service.declared.name.as_str()).collect();
        names.into_iter().try_for_each(|name| self.apply(name, ServiceAction::Reset))
    }

    pub fn addresses(&self) -> BTreeMap<String, Ipv4Addr> {
        self.all.iter().flat_map(|it| it.declared.hosts.iter().map(|name| (name.clone(), it.named_address))).collect()
    }

    pub fn variables(&self) -> Variables {
        let urls =
            self.all.iter().filter_map(|it| Some((it.declared.url_env.clone()?, format!("http://{}", it.address))));
        let trust = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE"];
        urls.chain(
            trust
                .into_iter()
                .filter(|_| self.tls.is_some())
                .map(|name| (name.to_owned(), authority::CERTIFICATE_FILE.to_owned())),
        )
        .collect()
    }

    pub fn process_groups(&self) -> Vec<i32> {
        self.all.iter().filter_map(|it| it.backend.as_ref()?.process_group()).collect()
    }
}
