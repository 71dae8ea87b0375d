//! The little of the caller's set-up that a build gets: registry, proxy and certificate authorities. No login.

use std::collections::BTreeMap;
use std::fs;

use crate::protocol::{Variables, paths};

pub struct Network {
    pub env: Variables,
    /// For the sandbox's home folder.
    pub files: Vec<(&'static str, String)>,
    pub registry_setting: String,
}

impl Network {
    pub fn of_caller() -> Network {
        let variable = |name: &str| {
            [name.to_uppercase(), name.to_lowercase()]
                .iter()
                .find_map(|it| std::env::var(it).ok())
                .filter(|it| !it.is_empty())
        };
        let mut npm = user_npmrc(variable("npm_config_userconfig"));
        for key in ["registry", "proxy", "https-proxy", "noproxy", "cafile"] {
            npm.extend(variable(&format!("npm_config_{}", key.replace('-', "_"))).map(|value| (key.to_owned(), value)));
        }
        let mut env = Variables::new();
        for (name, npm_key) in [("http_proxy", "proxy"), ("https_proxy", "https-proxy"), ("no_proxy", "noproxy")] {
            if let Some(value) = variable(name).or(npm.remove(npm_key)) {
                env.extend([(name.to_owned(), value.clone()), (name.to_uppercase(), value.clone())]);
                if name != "no_proxy" {
                    env.insert(format!("YARN_{}", name.to_uppercase()), value);
                }
            }
        }
        let authorities = [variable("NODE_EXTRA_CA_CERTS"), variable("SSL_CERT_FILE"), npm.remove("cafile")];
        let authorities: String =
            authorities.into_iter().flatten().flat_map(fs::read_to_string).map(|it| certificates(&it)).collect();
        let mut files = Vec::new();
        if !authorities.is_empty() {
            env.insert("NODE_EXTRA_CA_CERTS".to_owned(), format!("{}/authorities.pem", paths::HOME));
            files.push(("authorities.pem", authorities));
        }
        let registry_setting: String = npm
            .iter()
            .filter(|(key, _)| key.ends_with("registry"))
            .map(|(key, url)| format!("{key}={url}\n"))
            .collect();
        files.push((".npmrc", registry_setting.clone()));
        Network { env, files, registry_setting }
    }
}

/// Only the certificates: such a file may hold a client's key as well.
fn certificates(pem: &str) -> String {
    let blocks = crate::pattern!(r"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----").find_iter(pem);
    blocks.map(|block| format!("{}\n", block.as_str())).collect()
}

fn user_npmrc(path: Option<String>) -> BTreeMap<String, String> {
    let path = path.map(Into::into).or(std::env::home_dir().map(|home| home.join(".npmrc")));
    let text = path.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    let setting = crate::pattern!(
        r#"(?m)^\u{feff}?\s*((?:@[\w.-]+:)?registry|proxy|https-proxy|noproxy|cafile)\s*=\s*["']?([^"'\r\n]*[^"'\s])"#
    );
    setting.captures_iter(&text).map(|found| (found[1].to_owned(), found[2].to_owned())).collect()
}
