//! The HTTP client for calls from outside the sandbox.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

#[expect(deprecated, reason = "the other provider, aws-lc, is a large C build, and the action may build from source")]
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// It obeys the proxy variables, trusts the machine's authorities, and leaves judging a status to the caller.
pub fn client(deadline: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography())
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_global(Some(deadline))
        .http_status_as_error(false)
        .build()
        .into()
}

/// A static binary cannot safely load the name-lookup modules that a machine's `nsswitch.conf` may list.
pub fn resolve_names_without_plugins() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, services: *const libc::c_char) -> libc::c_int;
        }
        // SAFETY: both are constant C strings.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
