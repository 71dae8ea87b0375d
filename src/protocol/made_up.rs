//! The credentials that the lab makes up. Each is long and odd enough to be known wherever it turns up.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;

use super::paths::SAMPLE;

pub const KEY: &str = "lab-key-7c1e94b05d2f48a3b6e0";
/// What a user would paste after logging in.
pub const CODE: &str = "lab-code-52d8a0f3c9174be6";
pub const REFRESH_TOKEN: &str = "lab-refresh-e3a61f7d40c8492b95d1";
pub const LIFETIME_SECONDS: i64 = 3600;

/// In the form of a JWT, since many plugins read one.
pub fn access_token() -> String {
    web_token("lab-access-08b4d7e2a95c")
}

pub fn identity_token() -> String {
    web_token("lab-identity-c60f31a8e7d4")
}

pub fn email() -> String {
    format!("{SAMPLE}@example.com")
}

pub fn secrets() -> Vec<String> {
    vec![KEY.to_owned(), REFRESH_TOKEN.to_owned(), access_token()]
}

fn web_token(signature: &str) -> String {
    const YEAR_2100: u64 = 4_102_444_800;
    let parts = [json!({ "alg": "HS256", "typ": "JWT" }), json!({ "sub": SAMPLE, "email": email(), "exp": YEAR_2100 })];
    let [header, claims] = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.{signature}")
}
