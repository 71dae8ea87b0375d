//! The probes that see what a script compares a text with, and which variables it reads. `js/host/clues.cjs` answers them.

use itertools::Itertools;
use oxc_ast::ast::{self, Expression, Statement};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::Condition;
use super::insert::Planner;
use crate::pattern;

const MOST_CASES: usize = 60;
const LONGEST_CONDITION: usize = 100;

/// A literal that can stand among a probe's arguments, where a quote or a parenthesis would hide the probe's end.
fn plain_literal<'a>(expression: &'a Expression) -> Option<&'a str> {
    let Expression::StringLiteral(literal) = expression else { return None };
    Some(literal.value.as_str()).filter(|text| pattern!(r"^[\w .:/@=+*#$!<>|&~\[\]-]{2,80}$").is_match(text))
}

fn how_of(method: &str) -> Option<&'static str> {
    Some(match method {
        "includes" | "indexOf" => "contains",
        "startsWith" => "starts",
        "endsWith" => "ends",
        "has" | "get" => "equals",
        "test" | "exec" | "match" | "matchAll" => "matches",
        _ => return None,
    })
}

/// Whether it may be a text, and means the same as one argument of a call.
fn can_be_watched(expression: &Expression) -> bool {
    !matches!(
        expression,
        Expression::SequenceExpression(_)
            | Expression::UnaryExpression(_)
            | Expression::Super(_)
            | Expression::NumericLiteral(_)
            | Expression::StringLiteral(_)
    )
}

fn exits(statement: &Statement) -> bool {
    match statement {
        Statement::BlockStatement(block) => block.body.last().is_some_and(exits),
        other => matches!(
            other,
            Statement::ReturnStatement(_) | Statement::ThrowStatement(_) | Statement::ContinueStatement(_)
        ),
    }
}

impl Planner<'_> {
    fn next_site(&mut self, value: &Expression) -> usize {
        let place = self.line_of(value.span());
        self.index.sites.push(place);
        self.index.sites.len()
    }

    /// `more` starts with a number, by which `js/host/untouched.cjs` knows these probes.
    fn watch(&mut self, value: &Expression, method: &str, more: &str) {
        self.wrap(value.span(), method, more, |planner| planner.visit_expression(value));
    }

    fn compare_with_literals(&mut self, value: &Expression, how: &str, literals: &[&str]) {
        let (site, literals) = (self.next_site(value), literals.iter().map(|text| format!(r#","{text}""#)).join(""));
        self.watch(value, "compared", &format!(r#",{site},"{how}"{literals}"#));
    }

    fn compare_sides(&mut self, left: &Expression, right: &Expression, how: &str) {
        let site = self.next_site(left);
        self.watch(left, "leftSide", &format!(",{site}"));
        self.watch(right, "rightSide", &format!(r#",{site},"{how}""#));
    }

    /// A call around a part of an optional chain would end the chain there.
    fn breaks_a_chain(&self, object: &Expression, is_optional: bool) -> bool {
        !is_optional && object.span().source_text(self.text).contains("?.")
    }

    /// Each of these gives whether it has visited the parts that it is given.
    pub(super) fn probe_equality(&mut self, test: &ast::BinaryExpression) -> bool {
        if !test.operator.is_equality() || !self.is_own(test.span) {
            return false;
        }
        let sides = [(&test.left, &test.right), (&test.right, &test.left)];
        let with_literal = sides.iter().find_map(|(value, other)| Some((value, plain_literal(other)?)));
        // Two plain names are mostly numbers or objects.
        let is_constant = pattern!(r"^(\w+\??\.)*[A-Z][A-Z_\d]{2,}$|^\w+(\??\.\w+)+$");
        let is_count = pattern!(r"\.(length|size|index)$|^(null|undefined|true|false)$");
        let texts = [&test.left, &test.right].map(|side| side.span().source_text(self.text));
        let has_constant = texts.iter().any(|text| is_constant.is_match(text))
            && !texts.iter().any(|text| is_count.is_match(text))
            && sides.iter().all(|(side, _)| can_be_watched(side));
        match with_literal {
            Some((value, literal)) if can_be_watched(value) => self.compare_with_literals(value, "equals", &[literal]),
            None if has_constant => self.compare_sides(&test.left, &test.right, "equals"),
            _ => return false,
        }
        true
    }

    pub(super) fn probe_switch(&mut self, switch: &ast::SwitchStatement) -> bool {
        let cases = switch.cases.iter().filter_map(|case| plain_literal(case.test.as_ref()?));
        let cases = cases.take(MOST_CASES).collect_vec();
        if cases.is_empty() || !can_be_watched(&switch.discriminant) || !self.is_own(switch.span) {
            return false;
        }
        self.compare_with_literals(&switch.discriminant, "equals", &cases);
        self.visit_switch_cases(&switch.cases);
        true
    }

    pub(super) fn probe_method(&mut self, call: &ast::CallExpression) -> bool {
        let (Expression::StaticMemberExpression(method), [argument]) = (&call.callee, &call.arguments[..]) else {
            return false;
        };
        let Some((how, argument)) = how_of(&method.property.name).zip(argument.as_expression()) else { return false };
        let holder = &method.object;
        if !can_be_watched(holder) || self.breaks_a_chain(holder, method.optional) || !self.is_own(call.span) {
            return false;
        }
        match plain_literal(argument) {
            Some(_) if how == "equals" => return false,
            Some(literal) => self.compare_with_literals(holder, how, &[literal]),
            None if matches!(argument, Expression::NumericLiteral(_)) => return false,
            None => self.compare_sides(holder, argument, how),
        }
        true
    }

    /// Only in what is named like a table, since most indexes are numbers in a loop.
    pub(super) fn probe_lookup(&mut self, lookup: &ast::ComputedMemberExpression) -> bool {
        let table = lookup.object.span().source_text(self.text);
        let is_table =
            pattern!(r"^([A-Z][A-Z_\d]{2,}|(process\.)?env|\w*([hH]andlers|[cC]ommands|[aA]liases|[aA]ctions|Map))$");
        let is_watched = is_table.is_match(table)
            && !matches!(lookup.expression, Expression::SequenceExpression(_) | Expression::NumericLiteral(_))
            && self.is_own(lookup.span);
        if is_watched {
            self.compare_sides(&lookup.object, &lookup.expression, "equals");
        }
        is_watched
    }

    pub(super) fn probe_property(&mut self, property: &ast::StaticMemberExpression) -> bool {
        let (holder, name) = (property.object.span().source_text(self.text), property.property.name.as_str());
        // Bun writes the value of `NODE_ENV` into the code.
        let is_variable = ["env", "process.env", "Bun.env"].contains(&holder)
            && pattern!(r"^[A-Z][A-Z_\d]+$").is_match(name)
            && name != "NODE_ENV";
        // `js/host/reset.js` must still find `Bun.sleep` in the text.
        if !is_variable && (holder != "Bun" || name == "sleep") || !self.is_own(property.span) {
            return false;
        }
        let test = pattern!(r#"^(?:\??\.\w+\(\))*\s*[!=]==?\s*["'](\w+)["']"#)
            .captures(&self.text[property.span.end as usize..]);
        let wanted = test.map(|found| found[1].to_owned());
        // These are what `typeof` gives.
        let wanted = wanted.filter(|text| !["undefined", "string"].contains(&text.as_str())).unwrap_or_default();
        match is_variable {
            true => self.watch(&property.object, "asks", &format!(r#",0,"{name}","{wanted}""#)),
            false => self.watch(&property.object, "usesBun", ",0"),
        }
        true
    }

    /// `block` ends with the last statement beside the test.
    pub(super) fn note_condition(&mut self, test: &ast::IfStatement, block: Span) {
        let last_byte = |span: Span| Span::new(span.end - 1, span.end);
        let lines = [test.span, last_byte(test.consequent.span()), last_byte(block)].map(|span| self.line_of(span));
        let [Some((source, line)), Some((_, branch_end)), Some((_, block_end))] = lines else { return };
        let text =
            crate::text::clip(&test.test.span().source_text(self.text).split_whitespace().join(" "), LONGEST_CONDITION);
        let skipped_to = (exits(&test.consequent) && test.alternate.is_none()).then_some(block_end);
        self.file.conditions.push(Condition { source, line, branch_end, skipped_to, text });
    }
}
