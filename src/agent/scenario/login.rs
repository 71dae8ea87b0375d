//! A scenario's stored logins, and its step that logs in.

use itertools::Itertools;

use crate::agent::logins::{Credential, Logins, Method, MethodKind, Paste};
use crate::agent::made_up;
use crate::agent::server::{Host, HostResult, Project};
use crate::protocol::login::{Login, StoredLogin};
use crate::protocol::observation::Ending;

/// For a project that is open. The plugins then start again, as they would for a user who logged in yesterday.
pub fn store(logins: &dyn Logins, host: &Host, project: &Project, stored: &[StoredLogin]) -> HostResult<()> {
    for StoredLogin { provider, key, token } in stored {
        let credential = match token {
            None => Credential::of_key(key.as_deref().unwrap_or_default()),
            Some(token) => {
                let method = find_method(logins, project, provider, token.method.as_deref(), MethodKind::OAuth)?;
                let fresh = Credential::of_token(&token.access, &token.refresh, &method.name);
                if token.expired { fresh.expired() } else { fresh }
            }
        };
        logins.store(&project.api, provider, &credential)?;
    }
    close(host, project)
}

pub fn find_method(
    logins: &dyn Logins,
    project: &Project,
    provider: &str,
    name: Option<&str>,
    kind: MethodKind,
) -> HostResult<Method> {
    let all = logins.methods(&project.api, provider)?;
    let fits = |method: &&Method| name.map_or(method.kind == kind, |name| method.name == name || method.label == name);
    all.iter().find(fits).cloned().ok_or_else(|| {
        let labels = all.iter().map(|method| &method.label).join(", ");
        Ending::Failed(format!("{provider} has no such auth method; it has [{labels}]"))
    })
}

pub fn log_in(
    logins: &'static dyn Logins,
    host: &Host,
    project: &Project,
    login: &Login,
    mut method: Method,
) -> HostResult<()> {
    method.answers.extend(login.answers.clone());
    if method.kind == MethodKind::Key {
        logins.enter_key(host, &project.api, &login.provider, &method, login.key.as_deref().unwrap_or(made_up::KEY))?;
    } else {
        logins.authorize(
            &project.api,
            &login.provider,
            &method,
            login.code.as_deref().unwrap_or(made_up::CODE),
            Paste::Code,
        )?;
    }
    if logins.applies_at_once() {
        Ok(())
    } else {
        close(host, project).and_then(|()| project.dialect.open(&project.api))
    }
}

fn close(host: &Host, project: &Project) -> HostResult<()> {
    host.events.disposed.lock().unwrap().clear();
    project.dialect.dispose(host, &project.api)
}
