//! A certificate authority for one trial. Its key is never written anywhere.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::PrivateKeyDer;
use tokio_rustls::TlsAcceptor;

use crate::agent::files;

pub const CERTIFICATE_FILE: &str = "/lab/work/trial/authority.pem";

/// Writes the authority's certificate, and gives a server that it vouches for under `names`.
pub fn certify(names: Vec<String>) -> Result<TlsAcceptor> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "lab-ci trial authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    files::write(CERTIFICATE_FILE, authority.pem())?;

    let (mut server, key) = (CertificateParams::new(names)?, KeyPair::generate()?);
    server.use_authority_key_identifier_extension = true;
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let chain = vec![server.signed_by(&key, &authority)?.der().clone()];
    let settings = rustls::ServerConfig::builder_with_provider(crate::http::cryptography())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    Ok(Arc::new(settings).into())
}
