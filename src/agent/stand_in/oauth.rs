//! OAuth: the exchange of a code or a refresh token, the device flow, and OpenID's two look-ups.

use serde_json::{Value, json};

use crate::agent::web::Request;
use crate::protocol::JsonObject;
use crate::protocol::made_up;
use crate::protocol::paths::SAMPLE;

/// `None` unless the request has one of these shapes. `body` is empty unless it was JSON.
pub fn reply(request: &Request, body: &JsonObject, host: &str) -> Option<Value> {
    let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
    let origin = format!("https://{host}");
    if request.method() == "GET" {
        return look_up(path, &origin);
    }
    let fields = form_urlencoded::parse(request.body()).chain(form_urlencoded::parse(query.as_bytes()));
    let names: Vec<String> = fields.map(|(name, _)| name.into_owned()).chain(body.keys().cloned()).collect();
    let has = |name: &str| names.iter().any(|given| given == name);
    if ["grant_type", "refresh_token", "device_code", "code_verifier"].into_iter().any(has)
        || has("code") && path.ends_with("/token")
    {
        return Some(json!({
            "access_token": made_up::access_token(),
            "refresh_token": made_up::REFRESH_TOKEN,
            "id_token": made_up::identity_token(),
            "token_type": "Bearer",
            "expires_in": made_up::LIFETIME_SECONDS,
            "scope": "openid",
        }));
    }
    let starts_device_flow = has("client_id") && (has("scope") || path.contains("device"));
    starts_device_flow.then(|| {
        json!({
            "device_code": format!("{SAMPLE}-device"),
            "user_code": "LABS-AMPL",
            "verification_uri": format!("{origin}/device"),
            "verification_uri_complete": format!("{origin}/device?user_code=LABS-AMPL"),
            "expires_in": 600,
            "interval": 1,
        })
    })
}

fn look_up(path: &str, origin: &str) -> Option<Value> {
    if path.ends_with("/userinfo") {
        return Some(json!({ "sub": SAMPLE, "name": SAMPLE, "email": made_up::email() }));
    }
    crate::pattern!(r"/\.well-known/(openid-configuration|oauth-authorization-server)").is_match(path).then(|| {
        json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "device_authorization_endpoint": format!("{origin}/device/code"),
            "userinfo_endpoint": format!("{origin}/userinfo"),
        })
    })
}
