//! Masks what a session says of its user: credentials, and the paths of the project and the home folder.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::pattern;
use crate::text::{MASK, mask_credentials};

/// What may follow a folder's name within a path.
const REST: &str = r#"((?:[\\/][^\s\\/"'`<>]*)+|$|[^\w.-]|\.(?:\s|$))"#;
const SECRET_NAME: &str =
    r"[\w.-]*(?i:api[_-]?key|[_-]key|token|secret|passw(?:or)?d|credentials?|authorization|cookie)";

pub struct Mask {
    /// Each folder, with what stands for it.
    folders: Vec<(Regex, &'static str)>,
}

impl Mask {
    pub fn new(project: &str) -> Mask {
        let project = project.trim_end_matches(['/', '\\']);
        let own = (project.len() > 3).then(|| (regex::escape(project), "."));
        let home = r#"(?:(?:/var)?/home|/Users|[A-Za-z]:[\\/]Users)[\\/][^\s\\/"'`<>:]+|/root"#;
        // A home folder's name may have a space in it.
        let own_home = pattern!(r"^(?:/home|/Users|[A-Za-z]:[\\/]Users)[\\/][^\\/]+").find(project);
        let folders = own
            .into_iter()
            .chain(own_home.map(|home| (regex::escape(home.as_str()), "~")))
            .chain([(home.to_owned(), "~")]);
        let compiled = |(folder, short)| Some((Regex::new(&format!(r"(^|[^\w.~-])(?:{folder}){REST}")).ok()?, short));
        Mask { folders: folders.filter_map(compiled).collect() }
    }

    /// `key` is the one that it stands under.
    pub fn apply(&self, key: &str, value: &mut Value) {
        match value {
            Value::String(text) if text.len() >= 6 && pattern!(&format!("^{SECRET_NAME}$")).is_match(key) => {
                *text = MASK.to_owned()
            }
            // An attachment is masked once it is decoded.
            Value::String(text)
                if key == "data" && !text.contains([' ', '-', '_', '.']) || text.starts_with("data:") => {}
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(key, item)),
            Value::Object(members) => {
                let mut all = Vec::from_iter(std::mem::take(members));
                all.iter_mut().for_each(|(key, member)| self.apply(key, member));
                members.extend(all.into_iter().map(|(key, member)| (self.text(&key), member)));
            }
            _ => {}
        }
    }

    pub fn text(&self, text: &str) -> String {
        let assigned = pattern!(&format!(
            r#"({SECRET_NAME}\\?["']?(?: ?[=:] ?| is )\\?["']?|--{SECRET_NAME} )([^\s"'`,;&\\()\[\]{{}}<>$]{{6,}})"#
        ));
        let unless_code =
            |found: &Captures| match pattern!(r"^(string|number|boolean|undefined|Bearer|\w+(\.[A-Za-z_]+)+)$")
                .is_match(&found[2])
            {
                true => found[0].to_owned(),
                false => format!("{}{MASK}", &found[1]),
            };
        let text = mask_credentials(text);
        let text =
            pattern!(r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|AIza[\w-]{35}|ya29\.[\w.-]{20,}|hf_\w{30,}|\bsk-[\w-]{16,}")
                .replace_all(&text, MASK);
        let text = assigned.replace_all(&text, unless_code).into_owned();
        self.folders.iter().fold(text, |text, (folder, short)| {
            let shortened = |found: &Captures| format!("{}{short}{}", &found[1], found[2].replace('\\', "/"));
            folder.replace_all(&text, shortened).into_owned()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_credentials_are_masked_and_code_is_not() {
        let mask = Mask::new("/home/a b/work");
        for (written, shown) in [
            ("open /home/a b/work/src/a.ts, in /home/a b/work.", "open ./src/a.ts, in .."),
            ("/home/a b/work-2/a and /Users/zoë/.npmrc", "~/work-2/a and ~/.npmrc"),
            (r"C:\Users\kim\notes\a.md", "~/notes/a.md"),
            ("src/home/page.ts /rooted", "src/home/page.ts /rooted"),
            ("NOTES_TOKEN=hunter2222 x --api-key abcdef12", "NOTES_TOKEN=[masked] x --api-key [masked]"),
            (r#"{"password": "correct-horse"}"#, r#"{"password": "[masked]"}"#),
            ("token: string, apiKey = process.env.KEY", "token: string, apiKey = process.env.KEY"),
        ] {
            assert_eq!(mask.text(written), shown);
        }
    }
}
