//! All that stands around a host: its files, the model, the services and the name server.

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;

use super::host::layout;
use super::journal::Journal;
use super::mcp::{self, Mcp};
use super::model::{self, Model};
use super::sample_site::{self, SampleSite};
use super::services::Services;
use super::stand_in::{self, StandIn};
use super::watch::names;
use super::web::Web;
use crate::protocol::Variables;
use crate::protocol::rig::{Outside, Rig};
use crate::protocol::samples::SITE_ADDRESS;

pub struct Surroundings<'a> {
    /// A reset gives it other projects.
    pub rig: Rig,
    pub web: &'a Web,
    pub journal: Journal,
    pub model: Arc<Model>,
    pub services: Services<'a>,
    pub stand_in: Arc<StandIn>,
    pub env: Variables,
    _stalling: Vec<TcpListener>,
}

impl<'a> Surroundings<'a> {
    pub fn raise(rig: &'a Rig, web: &'a Web, journal: &Journal, password: &str) -> Result<Surroundings<'a>> {
        layout::lay_out(rig)?;
        let model = Arc::new(Model::new(journal.clone(), rig.is_online));
        web.listen(model::ADDRESS, None, model.clone())?;
        web.listen(mcp::ADDRESS, None, Arc::new(Mcp))?;
        web.listen(SITE_ADDRESS, None, Arc::new(SampleSite))?;
        let stand_in = StandIn::new(model.clone(), journal.clone());
        let services = Services::start(rig, web, journal, &stand_in)?;
        let (outside, _stalling) = match rig.outside {
            Outside::Unreachable => (None, Vec::new()),
            Outside::Stalling => (Some(sample_site::NOWHERE), sample_site::stall()?),
            Outside::StandIn { .. } => {
                services.tls.clone().into_iter().try_for_each(|tls| stand_in.listen_everywhere(web, tls))?;
                (Some(stand_in::OUTSIDE), Vec::new())
            }
        };
        names::serve(web, services.addresses(), outside, journal.clone())?;
        let env = layout::environment(rig, password).into_iter().chain(services.variables()).collect();
        Ok(Surroundings { rig: rig.clone(), web, journal: journal.clone(), model, services, stand_in, env, _stalling })
    }
}

impl Drop for Surroundings<'_> {
    fn drop(&mut self) {
        // The stand-in holds the journal in turn.
        self.journal.lock().before_port_use = None;
    }
}
