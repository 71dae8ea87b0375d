//! A scenario's stored logins, and its step that logs in.

use itertools::Itertools;

use super::runner::{Acted, Runner};
use crate::checks::expectation::Happened;
use crate::manifest::login::{Login, StoredLogin};
use crate::programs::conversation::{Conversation, Tried, response};
use crate::programs::projects;
use crate::protocol::action::Action;
use crate::protocol::ending::Ending;
use crate::protocol::login::{Credential, LoginAction, Method, MethodKind, Paste};
use crate::protocol::look::Look;
use crate::protocol::made_up;

impl Runner<'_, '_> {
    /// For a project that is open. The plugins then start again, as they would for a user who logged in yesterday.
    pub fn store_logins(&mut self) -> Acted {
        let logins = &self.plan.logins;
        if logins.is_empty() {
            return Ok(());
        }
        self.quit_interface();
        self.open_projects.clear();
        let stored = self
            .require(|lab| logins.iter().try_for_each(|login| store(lab, login)).and_then(|()| projects::close(lab)));
        stored.map_err(|problem| format!("the logins could not be stored: {problem}"))?;
        self.open(0)
    }

    pub fn log_in(&mut self, login: &Login) -> Acted<Happened> {
        let kind = if login.key.is_some() { MethodKind::Key } else { MethodKind::OAuth };
        let mut method = self.require(|lab| find_method(lab, &login.provider, login.method.as_deref(), kind))?;
        method.answers.extend(login.answers.clone());
        let action = match method.kind {
            MethodKind::Key => {
                LoginAction::EnterKey { method, key: login.key.as_deref().unwrap_or(made_up::KEY).to_owned() }
            }
            _ => LoginAction::Authorize {
                method,
                code: login.code.as_deref().unwrap_or(made_up::CODE).to_owned(),
                paste: Paste::Code,
            },
        };
        let mut outcome = self.lab.try_to(Action::Login { provider: login.provider.clone(), action });
        if !self.lab.rig.host.facts().applies_logins_at_once {
            outcome = outcome
                .and_then(|_| self.lab.try_to(Action::CloseProject))
                .and_then(|_| self.lab.try_to(Action::OpenProject));
        }
        self.outcome_of(&outcome.err().unwrap_or_default())
    }
}

fn store(lab: &mut Conversation, StoredLogin { provider, key, token }: &StoredLogin) -> Tried<()> {
    let credential = match token {
        None => Credential::of_key(key.as_deref().unwrap_or_default()),
        Some(token) => {
            let method = find_method(lab, provider, token.method.as_deref(), MethodKind::OAuth)?;
            let fresh = Credential::of_token(&token.access, &token.refresh, &method.name);
            if token.expired { fresh.expired() } else { fresh }
        }
    };
    lab.try_to(Action::Login { provider: provider.clone(), action: LoginAction::Store(credential) }).map(drop)
}

fn find_method(lab: &mut Conversation, provider: &str, name: Option<&str>, kind: MethodKind) -> Tried<Method> {
    let all = response!(lab.look(Look::AuthMethods { provider: provider.to_owned() }), AuthMethods)?;
    let fits = |method: &&Method| name.map_or(method.kind == kind, |name| method.name == name || method.label == name);
    all.iter().find(fits).cloned().ok_or_else(|| {
        let labels = all.iter().map(|method| &method.label).join(", ");
        Ending::Failed(format!("{provider} has no such auth method; it has [{labels}]")).into()
    })
}
