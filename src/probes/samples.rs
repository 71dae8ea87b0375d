//! Reads from a plugin's code what kind of value it expects under each name, and makes one up. The search gives these for
//! the keys that the plugin reads from its options, its settings files, a vendor's replies and a program's output.

use std::collections::BTreeMap;

use oxc_ast::ast::{self, Expression};
use oxc_ast_visit::{Visit, walk};
use oxc_syntax::operator::{BinaryOperator, UnaryOperator};
use serde_json::{Value, json};

use super::origins::Origins;
use crate::pattern;
use crate::protocol::JsonObject;
use crate::protocol::clue::switches_off;
use crate::protocol::paths::SAMPLE;

/// A test of the type says more than a use does.
const WEIGHT_OF_A_TEST: usize = 3;
const USUAL_NUMBER: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Flag,
    Number,
    Text,
    List,
    Object,
}

#[derive(Default)]
struct Use {
    votes: BTreeMap<Kind, usize>,
    default: Option<Value>,
    compared_with: Vec<String>,
}

/// By the name of a key or a variable. The same name mostly means the same thing throughout one plugin.
#[derive(Default)]
pub struct Uses(BTreeMap<String, Use>);

struct Reader<'r> {
    uses: &'r mut Uses,
    origins: &'r Origins<'r>,
}

impl Uses {
    pub fn read(&mut self, program: &ast::Program, origins: &Origins) {
        Reader { uses: self, origins }.visit_program(program);
    }

    /// A list or an object is empty, to be filled in as the plugin reads it.
    pub fn samples(&self) -> JsonObject {
        self.0.iter().filter_map(|(name, usage)| Some((name.clone(), usage.sample(name)?))).collect()
    }
}

impl Use {
    fn sample(&self, name: &str) -> Option<Value> {
        let default = self.default.clone();
        Some(match self.votes.iter().max_by_key(|(_, votes)| **votes)?.0 {
            Kind::Flag => json!(!switches_off(name)),
            Kind::Number => default.filter(Value::is_number).unwrap_or(json!(USUAL_NUMBER)),
            Kind::Text => {
                let other =
                    self.compared_with.iter().map(|text| json!(text)).find(|text| Some(text) != default.as_ref());
                other
                    .or(default.filter(|text| text.as_str().is_some_and(|text| !text.is_empty())))
                    .unwrap_or(json!(SAMPLE))
            }
            Kind::List => json!([]),
            Kind::Object => json!({}),
        })
    }
}

fn literal(expression: &Expression) -> Option<(Kind, Value)> {
    Some(match expression.get_inner_expression() {
        Expression::BooleanLiteral(flag) => (Kind::Flag, json!(flag.value)),
        Expression::NumericLiteral(number) if number.value.fract() == 0.0 => (Kind::Number, json!(number.value as i64)),
        Expression::NumericLiteral(number) => (Kind::Number, json!(number.value)),
        Expression::StringLiteral(text) if text.value.len() <= 100 => (Kind::Text, json!(text.value.as_str())),
        Expression::ArrayExpression(_) => (Kind::List, Value::Null),
        Expression::ObjectExpression(_) => (Kind::Object, Value::Null),
        _ => return None,
    })
}

fn kind_with(member: &str) -> Option<Kind> {
    let [of_lists, of_texts, of_both] = [
        pattern!("^(map|flatMap|filter|find|findIndex|forEach|some|every|reduce|join|sort|push)$"),
        pattern!("^(trim\\w*|to(Lower|Upper)Case|(starts|ends)With|split|replace\\w*|match\\w*|substring|pad\\w+)$"),
        pattern!("^(length|includes|slice|indexOf|at|concat|toString)$"),
    ];
    match member {
        _ if of_both.is_match(member) => None,
        _ if of_lists.is_match(member) => Some(Kind::List),
        _ if of_texts.is_match(member) => Some(Kind::Text),
        "toFixed" => Some(Kind::Number),
        _ => Some(Kind::Object),
    }
}

impl Reader<'_> {
    fn use_of(&mut self, value: &Expression) -> Option<&mut Use> {
        let (name, start) = match value.get_inner_expression() {
            Expression::Identifier(variable) => (variable.name.as_str(), variable.span.start),
            other => {
                let in_chain = || match other {
                    Expression::ChainExpression(chain) => chain.expression.as_member_expression(),
                    _ => None,
                };
                let (span, name) = other.as_member_expression().or_else(in_chain)?.static_property_info()?;
                (name, span.start)
            }
        };
        self.named(name, start)
    }

    fn named(&mut self, name: &str, start: u32) -> Option<&mut Use> {
        self.origins.own(start as usize)?;
        Some(self.uses.0.entry(name.to_owned()).or_default())
    }

    fn vote(&mut self, value: &Expression, kind: Kind, weight: usize) {
        self.use_of(value).into_iter().for_each(|usage| *usage.votes.entry(kind).or_default() += weight);
    }

    fn compare(&mut self, value: &Expression, other: &Expression) {
        let Some((kind, wanted)) = literal(other) else { return };
        if let Expression::UnaryExpression(test) = value
            && test.operator == UnaryOperator::Typeof
        {
            let kinds =
                [("boolean", Kind::Flag), ("number", Kind::Number), ("string", Kind::Text), ("object", Kind::Object)];
            let tested = kinds.into_iter().filter(|(name, _)| wanted == *name);
            return tested.for_each(|(_, kind)| self.vote(&test.argument, kind, WEIGHT_OF_A_TEST));
        }
        self.vote(value, kind, 1);
        if let Some((usage, text)) = self.use_of(value).zip(wanted.as_str().filter(|text| !text.is_empty())) {
            usage.compared_with.push(text.to_owned());
        }
    }
}

fn note_default(usage: Option<&mut Use>, default: &Expression) {
    if let Some((usage, (kind, value))) = usage.zip(literal(default)) {
        *usage.votes.entry(kind).or_default() += 1;
        usage.default.get_or_insert(value);
    }
}

impl<'a> Visit<'a> for Reader<'_> {
    fn visit_binary_expression(&mut self, test: &ast::BinaryExpression<'a>) {
        let is_of_numbers =
            test.operator.is_compare() || test.operator.is_arithmetic() && test.operator != BinaryOperator::Addition;
        for [value, other] in [[&test.left, &test.right], [&test.right, &test.left]] {
            if test.operator.is_equality() {
                self.compare(value, other);
            } else if is_of_numbers {
                self.vote(value, Kind::Number, 1);
            }
        }
        walk::walk_binary_expression(self, test);
    }

    fn visit_logical_expression(&mut self, choice: &ast::LogicalExpression<'a>) {
        note_default(self.use_of(&choice.left).filter(|_| !choice.operator.is_and()), &choice.right);
        walk::walk_logical_expression(self, choice);
    }

    fn visit_object_property(&mut self, property: &ast::ObjectProperty<'a>) {
        note_default(
            property.key.static_name().and_then(|name| self.named(&name, property.span.start)),
            &property.value,
        );
        walk::walk_object_property(self, property);
    }

    fn visit_assignment_pattern(&mut self, pattern: &ast::AssignmentPattern<'a>) {
        let name = pattern.left.get_identifier_name();
        note_default(name.and_then(|name| self.named(&name, pattern.span.start)), &pattern.right);
        walk::walk_assignment_pattern(self, pattern);
    }

    fn visit_static_member_expression(&mut self, member: &ast::StaticMemberExpression<'a>) {
        kind_with(&member.property.name).into_iter().for_each(|kind| self.vote(&member.object, kind, 1));
        walk::walk_static_member_expression(self, member);
    }

    fn visit_call_expression(&mut self, call: &ast::CallExpression<'a>) {
        if let Some(value) = call.arguments.first().and_then(ast::Argument::as_expression)
            && call.callee.is_specific_member_access("Array", "isArray")
        {
            self.vote(value, Kind::List, WEIGHT_OF_A_TEST);
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_for_of_statement(&mut self, each: &ast::ForOfStatement<'a>) {
        self.vote(&each.right, Kind::List, 1);
        walk::walk_for_of_statement(self, each);
    }
}
