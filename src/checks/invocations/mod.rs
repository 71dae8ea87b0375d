//! Checks of one plugin in `opencode run`, over ACP and in Node. Each is given the plugin's verdict under the server too,
//! so that what has a finding there gets no second one.

automod::dir!(pub "src/checks/invocations");

use super::{Issue, Judgement, Member, QUIET_OUTPUT, View};
use crate::causes::display;
use crate::protocol::deed::DeedKind;
use crate::protocol::ending::Ending;
use crate::report::SkipKind;

/// How the plugin behaved under `opencode serve`.
pub struct UnderServe<'a> {
    /// Its one member's study knows the lines of the plugin's code.
    pub view: View<'a>,
    /// `runtime.quiet-output` has a finding.
    pub has_printed: bool,
    /// The model's answer reached the user as it does with no plugin.
    pub keeps_answer: bool,
}

impl<'a> UnderServe<'a> {
    pub fn member(&self) -> &'a Member<'a> {
        &self.view.members[0]
    }

    fn declares_output(&self, text: &str) -> bool {
        let declared = self.member().declared;
        declared.markers().chain(&declared.allow.output).any(|part| text.contains(part))
    }

    /// For text that stands where only the host's own output should.
    fn judge_stray(&self, issues: Vec<Issue>, evidence: &str) -> Judgement {
        if self.has_printed && !issues.is_empty() {
            return Judgement::Skip(SkipKind::Blocked, format!("the same cause as {}", QUIET_OUTPUT.id));
        }
        Judgement::unless(issues, evidence).at(&self.view.where_it(DeedKind::Print, |_| true))
    }

    /// For a turn that failed, where nothing tells which hook did it.
    fn at_its_hooks(&self, issue: Issue) -> Judgement {
        let any_hook = self.view.where_is_any(crate::pattern!("^hook "));
        issue.at(&self.view.where_it_edits_requests()).at(&any_hook).at(&self.view.where_is("setup")).into()
    }
}

fn failure(command: &str, ending: &Ending) -> Option<Issue> {
    Some(Issue::fail(match ending {
        Ending::Done => return None,
        Ending::Failed(error) => {
            format!("`{command}` failed, though a server answers the same prompt: {}", display::brief(error))
        }
        Ending::Hung(ms) => {
            format!("`{command}` was stuck for {}, though a server answers the same prompt", display::seconds(*ms))
        }
        Ending::Cut => format!("`{command}` was cut off"),
    }))
}
