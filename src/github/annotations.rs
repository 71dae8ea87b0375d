//! Findings as annotations on the files that caused them.

use std::path::Path;

use super::commands;
use crate::report::overview::{self, Grade, Problem};
use crate::report::{Report, Verdict};
use crate::text;

/// GitHub shows no more of one level from one step.
const PER_LEVEL: usize = 10;

pub fn render(report: &Report, workspace: Option<&Path>) -> String {
    let problems = overview::problems(report);
    let of = |outcome, level| {
        problems.iter().filter(move |it| it.outcome == outcome).map(move |it| annotation(level, it, workspace))
    };
    let lab_error = (report.verdict == Verdict::Error).then(|| {
        let message = format!("{}\n{}", overview::headline(report), report.facts.lab_errors.join("\n"));
        commands::line("error", &[("title", "lab-ci".to_owned())], message.trim_end())
    });
    let errors = lab_error.into_iter().chain(of(Grade::Failed, "error")).take(PER_LEVEL);
    errors.chain(of(Grade::Warned, "warning").take(PER_LEVEL)).collect()
}

fn annotation(level: &str, Problem { result, finding, hosts, .. }: &Problem, workspace: Option<&Path>) -> String {
    let plugin = result.plugin.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
    let hosts = if hosts.is_empty() { String::new() } else { format!(" on OpenCode {}", hosts.join(", ")) };
    let title = text::one_line(&format!("{}{plugin}{hosts}", result.id));
    let mut properties = vec![("title", text::clip(&title, 250))];
    if let Some((location, workspace)) = finding.location.as_ref().zip(workspace)
        && let Ok(file) = Path::new(&location.file).strip_prefix(workspace)
    {
        properties.extend([("file", file.display().to_string()), ("line", location.line.to_string())]);
    }
    commands::line(level, &properties, &format!("{}\n\n{}", text::clip(&finding.message, 2500), finding.remedy))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::samples::{self, failed, warned};

    #[test]
    fn a_file_is_named_only_inside_the_workspace() {
        let report = samples::report(vec![failed("runtime.cleanup", "a\nb")]);
        let title = "::error title=runtime.cleanup in notes on OpenCode 2.2.5";
        assert!(
            render(&report, Some(Path::new("/repo"))).starts_with(&format!("{title},file=src/index.js,line=7::a%0Ab"))
        );
        assert!(render(&report, Some(Path::new("/rep"))).starts_with(&format!("{title}::a%0Ab")));
    }

    #[test]
    fn many_failures_do_not_crowd_out_warnings() {
        let failures = (0..30).map(|index| failed(&format!("check.{index}"), "x"));
        let lines = render(&samples::report(failures.chain([warned("w", "x")]).collect()), None);
        assert_eq!((lines.matches("::error ").count(), lines.matches("::warning ").count()), (10, 1));
    }
}
