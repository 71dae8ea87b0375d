//! Masks what a session says of its user: credentials, and the paths of the project and the home folder.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::pattern;
use crate::protocol::paths;
use crate::text::{MASK, mask_credentials};

const SLASH: &str = r"[\\/]+";
const NAME: &str = r#"[^\s\\/"'`<>:]+"#;
/// What may follow a folder's name within a path.
const REST: &str = r#"((?:[\\/]+[^\s\\/"'`<>]*)+|$|[^\w.-]|\.(?:\s|$))"#;
/// What may stand before a path: no part of a name, or else an escape or a compiler's flag.
const START: &str = r"(^|[^\w.~-]|\\[nrt]|\s-[A-Za-z])";
const SECRET_NAME: &str = concat!(
    r"(?:[\w.-]*(?i:(?:api|access|private|secret|license|signing|encryption|auth)[_-]?key|token|secret|passw(?:or)?d|",
    r"passphrase|credentials?|[_-]pass|[_-]pwd)(?:_[A-Z_]+)?|[A-Z\d_]+_KEY)"
);

pub struct Mask {
    project: Option<Regex>,
    /// A name such as `/app` is common in code too, so it is replaced only in paths and commands.
    is_project_short: bool,
    homes: Vec<Regex>,
}

/// Whatever the case and the slashes.
fn folder(path: &str) -> Option<Regex> {
    let parts: Vec<String> = path.split(['/', '\\']).map(regex::escape).collect();
    Regex::new(&format!("{START}(?i:{}){REST}", parts.join(SLASH))).ok()
}

fn shortened(text: &str, folder: &Regex, short: &str) -> String {
    let with_short = |found: &Captures| format!("{}{short}{}", &found[1], pattern!(r"\\+").replace_all(&found[2], "/"));
    folder.replace_all(text, with_short).into_owned()
}

impl Mask {
    pub fn new(project: &str) -> Mask {
        let project = project.trim_end_matches(['/', '\\']);
        let roots = format!("(?i:(?:/var)?/home|/Users|(?:[a-z]:|/mnt/[a-z]){SLASH}Users)");
        // Only the user's own may have a space in its name.
        let own =
            Regex::new(&format!(r"^{roots}{SLASH}[^\\/]+")).ok().and_then(|home| folder(home.find(project)?.as_str()));
        let any = Regex::new(&format!("{START}(?:{roots}{SLASH}{NAME}|/root){REST}")).ok();
        Mask {
            project: Some(project).filter(|path| path.len() > 3).and_then(folder),
            is_project_short: project.matches(['/', '\\']).count() < 2,
            homes: own.into_iter().chain(any).collect(),
        }
    }

    /// `key` is the one that it stands under.
    pub fn apply(&self, key: &str, value: &mut Value) {
        let is_secret = |name: &str| pattern!(&format!("^(?:{SECRET_NAME}|(?i:authorization|cookie))$")).is_match(name);
        match value {
            Value::String(text) if is_secret(key) => *text = MASK.to_owned(),
            // A command may change its folder on the way.
            Value::String(text) if key == "command" => *text = self.masked(text, Some(&paths::project(0))),
            Value::String(text) if ["path", "filePath", "workdir"].contains(&key) => {
                *text = self.masked(text, Some(".")).replace('\\', "/");
            }
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(key, item)),
            Value::Object(members) => {
                let named = ["name", "key"].iter().find_map(|key| members.get(*key)?.as_str()).map(str::to_owned);
                let is_a_file = members.contains_key("mime");
                for (key, mut member) in std::mem::take(members) {
                    match key.as_str() {
                        // It is masked once it is decoded.
                        "data" | "url" if is_a_file => {}
                        "value" => self.apply(named.as_deref().unwrap_or(&key), &mut member),
                        _ => self.apply(&key, &mut member),
                    }
                    members.insert(self.text(&key), member);
                }
            }
            _ => {}
        }
    }

    pub fn text(&self, text: &str) -> String {
        self.masked(text, Some(".").filter(|_| !self.is_project_short))
    }

    fn masked(&self, text: &str, project: Option<&str>) -> String {
        let mut text = without_credentials(text);
        if let Some((folder, short)) = self.project.as_ref().zip(project) {
            text = shortened(&text, folder, short);
        }
        self.homes.iter().fold(text, |text, home| shortened(&text, home, "~"))
    }
}

/// More eager than [`mask_credentials`], since a session is a stranger's and its scenario may be published.
fn without_credentials(text: &str) -> String {
    let whole = pattern!(concat!(
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)",
        r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|AIza[\w-]{35}|ya29\.[\w.-]{20,}|hf_\w{30,}|\bsk-[\w-]{16,}",
    ));
    let after_a_sign = pattern!(concat!(
        r#"((?i:authorization|cookie): ?)[^"'`\n$]{6,}"#,
        r"|(://[^/\s:@]*:)[^/\s@]+(@)|((?:-u|--user) [^\s:]+:)\S+",
    ));
    let assigned = pattern!(&format!(
        r#"({SECRET_NAME}\\?["']?(?:[ \t]*[=:][ \t]*| is )|--{SECRET_NAME} )(?:(\\?")[^"\n]{{4,}}"|(')[^'\n]{{4,}}'|([^\s"'`]{{4,}}))"#
    ));
    let is_code = pattern!(
        r"^(string|number|boolean|undefined|null|true|false|await|[a-z]\w*(\??\.[A-Za-z_]+)+)[,;)]*$|^[\w.]*[(\[{<]|^[$=]"
    );
    let unless_code = |found: &Captures| match (found.get(2).or(found.get(3)), found.get(4)) {
        (Some(quote), _) => format!("{}{1}{MASK}{1}", &found[1], quote.as_str()),
        // A variable in capitals is a shell's or a `.env` file's, whatever its value looks like.
        (_, Some(bare)) if is_code.is_match(bare.as_str()) && !pattern!(r"^[A-Z\d_]+=[^$\[]").is_match(&found[0]) => {
            found[0].to_owned()
        }
        _ => format!("{}{MASK}", &found[1]),
    };
    let text = whole.replace_all(text, MASK);
    let text = after_a_sign.replace_all(&text, format!("${{1}}${{2}}${{4}}{MASK}${{3}}"));
    mask_credentials(&assigned.replace_all(&text, unless_code))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_are_shortened() {
        let (unix, windows) = (Mask::new("/home/a b/work"), Mask::new(r"C:\Users\Kim Lee\work"));
        for (mask, written, shown) in [
            (&unix, "open /home/a b/work/src/a.ts, in /home/a b/work.", "open ./src/a.ts, in .."),
            (&unix, "/home/a b/work-2/a and /Users/zoë/.npmrc", "~/work-2/a and ~/.npmrc"),
            (&unix, r"cc -I/home/kim/inc a\n/mnt/c/Users/kim/x", r"cc -I~/inc a\n~/x"),
            (&unix, "src/home/page.ts /rooted", "src/home/page.ts /rooted"),
            (&windows, r"C:/Users/Kim Lee/work/a c:\\users\\kim lee\\b.md", "./a ~/b.md"),
            (&Mask::new("/app"), "route('/app/login')", "route('/app/login')"),
        ] {
            assert_eq!(mask.text(written), shown);
        }
    }

    #[test]
    fn credentials_are_masked_and_code_is_not() {
        for written in [
            "1: -----BEGIN RSA PRIVATE KEY-----\n2: hush\n3: hush\n4: -----END RSA PRIVATE KEY-----",
            "DB_PASSWORD=Pa$$hush&hush DISCORD_TOKEN=hush.hush.hush SECRET_KEY_BASE=hush MYSQL_PWD=hush",
            r#"password   = "hush hush" {\"privateKey\": \"hush\"} x --api-key hush"#,
            "redis://:hush@cache curl -u me:hush -H 'Authorization: token hush' -H 'Cookie: a=1; sid=hush'",
        ] {
            let masked = without_credentials(written);
            assert!(!masked.contains("hush"), "{masked}");
        }
        let code = "token: string, apiKey = process.env.KEY; const token = getToken(request); TOKEN=$OTHER";
        assert_eq!(without_credentials(code), code);

        let mut input =
            json!({ "env": [{ "name": "API_TOKEN", "value": "hush" }], "cache_key": "a", "data": "/root/a" });
        Mask::new("/app").apply("", &mut input);
        assert_eq!(input, json!({ "env": [{ "name": "API_TOKEN", "value": MASK }], "cache_key": "a", "data": "~/a" }));
    }
}
