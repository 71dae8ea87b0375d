//! Tells the state that a plugin keeps in a place of its own from a write to somebody else's files.

use crate::pattern;

/// The folder, or the lone file, that holds a path of the home folder or of a project.
pub fn root_of(path: &str) -> &str {
    let shared = pattern!(r"^(~/((\.config|\.cache|\.local/(share|state))/(opencode/)?)?|\.opencode/)?[^/]+");
    shared.find(path).map_or(path, |root| root.as_str())
}

/// `path` is relative to a project, or starts with `~/`.
pub fn is_own(path: &str, package: &str) -> bool {
    let relative = path.strip_prefix("~/").unwrap_or(path);
    let (name, is_folder) = relative.split_once('/').map_or((relative, false), |(name, _)| (name, true));
    if name.is_empty() || is_another_programs(name) {
        return false;
    }
    let mut words = words_of(package).into_iter().filter(|word| !["opencode", "plugin"].contains(&word.as_str()));
    let is_named_after_it = words.any(|word| word.len() > 2 && words_of(name).contains(&word));
    // Plugins go by short names too, such as their initials, and a hidden folder that nobody else claims is then theirs.
    match (name.starts_with('.'), is_folder) {
        (true, true) => true,
        (true, false) | (false, true) => is_named_after_it,
        (false, false) => false,
    }
}

fn words_of(name: &str) -> Vec<String> {
    name.split(|character: char| !character.is_alphanumeric()).map(str::to_lowercase).collect()
}

/// Of shells, version control, editors, other coding agents, toolchains and clouds.
fn is_another_programs(name: &str) -> bool {
    pattern!(concat!(
        r"^\.(ssh|gnupg|env(\..*)?|envrc|profile|netrc|(ba|z)sh\w*|tmux(\.conf)?|oh-my-zsh|local",
        r"|git(hub|lab|ea|ignore|config|attributes|modules)?|hg|svn|jj|husky|circleci|devcontainer|changeset",
        r"|vscode|idea|zed|vim|emacs\.d|opencode|agents|claude(\.json)?|codex|cursor|gemini|copilot|continue|windsurf",
        r"|npmrc|yarn|nvm|deno|cargo|rustup|venv|pyenv|gem|m2|gradle|aws|azure|kube|docker|terraform(\.d)?)$",
        r"|^(src|lib|bin|docs?|tests?|scripts|node_modules)$",
    ))
    .is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_place_that_nobody_else_claims_is_the_plugins_own() {
        let own = ["~/.tally/all.txt", "~/.opencode-tally.log", ".tly/state.json", "tally-notes/today.md", ".tally"];
        let others =
            ["~/.bashrc", "~/.ssh/config", ".github/ci.yml", ".gitignore", "tally.json", "notes/a.md", "/etc/x"];
        assert_eq!(own.map(|path| is_own(path, "@acme/opencode-tally")), [true; 5]);
        assert_eq!(others.map(|path| is_own(path, "@acme/opencode-tally")), [false; 7]);
        assert!(!is_own("~/.ssh/config", "opencode-ssh") && !is_own(".env", "opencode-env-guard"));
    }

    #[test]
    fn a_root_lies_just_below_the_folders_that_programs_share() {
        let paths =
            ["~/.tally/a/b", "~/.local/share/tally/a", "~/.config/opencode/tally.json", ".opencode/tally/a", "a/b"];
        let roots = ["~/.tally", "~/.local/share/tally", "~/.config/opencode/tally.json", ".opencode/tally", "a"];
        assert_eq!(paths.map(root_of), roots);
    }
}
