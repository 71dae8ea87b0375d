//! SHA-256 digests, as lower-case hex.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The digest of each file, by its `/`-separated path relative to a root.
pub type FileDigests = BTreeMap<String, String>;

pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn of_reader(reader: impl Read) -> io::Result<String> {
    hash::<Sha256>(reader).map(hex::encode)
}

pub fn of_file(path: &Path) -> io::Result<String> {
    of_reader(File::open(path)?)
}

/// The digest of a value's JSON form.
pub fn of_value(value: &impl Serialize) -> String {
    of_bytes(&serde_json::to_vec(value).expect("plain data serialises"))
}

pub fn hash<D: Digest>(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut hasher = D::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().to_vec()),
            count => hasher.update(&buffer[..count]),
        }
    }
}
