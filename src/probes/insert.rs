//! Decides what to insert into one script. Nothing is removed and no line is added, so line numbers stay true.
//!
//! Each probe first asks whether the lab's runtime (`js/host/probes.cjs`) is there. A function that a plugin turns into
//! text and runs elsewhere therefore still works. `js/host/untouched.cjs` and `quotes.rs` know the probes by their form.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use oxc_allocator::Allocator;
use oxc_ast::ast::{self, Expression, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};
use oxc_syntax::scope::ScopeFlags;

use super::origins::Origins;
use super::samples::Uses;
use super::{Function, Index, ProbedFile, Scripts};
use crate::pattern;
use crate::protocol::paths;

/// The text to insert at each byte offset, in order.
pub type Insertions = Vec<(u32, String)>;

/// The error that the innermost `catch` clause holds, under a name that the plugin cannot have shadowed.
const CAUGHT: &str = "__labCaught";
/// A source is minified when most of its statements share their line with at least this many.
const STATEMENTS_OF_A_MINIFIED_LINE: usize = 10;

pub(super) struct Planner<'p> {
    path: &'p str,
    pub text: &'p str,
    scripts: &'p Scripts,
    origins: &'p Origins<'p>,
    pub index: &'p mut Index,
    /// For each of the script's own sources, its number in the index.
    sources: HashMap<usize, usize>,
    minified: &'p BTreeSet<usize>,
    pub file: ProbedFile,
    insertions: Insertions,
    /// The name that the function starting at this offset is bound to.
    binding: Option<(u32, String)>,
    open_catches: usize,
    open_loops: usize,
    /// Right after `new`, where a probe's call would take the constructor's place.
    pub is_in_constructor: bool,
}

/// The error says why the script cannot be probed. `uses` reads the script too, which saves a second parse.
pub fn plan(
    path: &str,
    scripts: &Scripts,
    index: &mut Index,
    uses: Option<&mut Uses>,
) -> Result<(ProbedFile, Insertions), String> {
    let (allocator, text) = (Allocator::default(), &scripts.texts[path]);
    let kind = SourceType::from_path(path).map_err(|_| "its extension is unknown")?;
    // Bun takes JSX in a `.js` file, and a `return` outside any function.
    let kind = if kind.is_javascript() { kind.with_jsx(true) } else { kind };
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, text, kind).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        return Err(format!("it does not parse: {}", crate::text::clip(&error.message, 200)));
    }
    let (origins, loaded) = (Origins::of(path, scripts), index.next_point());
    let sites_before = index.sites.len();
    uses.into_iter().for_each(|uses| uses.read(&parsed.program, &origins));
    let mut plan_with = |minified: &BTreeSet<usize>| {
        index.points = loaded + 1;
        index.sites.truncate(sites_before);
        minified.iter().for_each(|source| index.sources[*source].is_minified = true);
        let mut planner = Planner {
            path,
            text,
            scripts,
            origins: &origins,
            index,
            sources: HashMap::new(),
            minified,
            file: ProbedFile { loaded, sites_before, ..Default::default() },
            insertions: Vec::new(),
            binding: None,
            open_catches: 0,
            open_loops: 0,
            is_in_constructor: false,
        };
        if let Some(first) = parsed.program.body.first() {
            planner.start_runtime(first);
        }
        planner.visit_program(&parsed.program);
        // Stable, so that what was opened first at an offset is closed last.
        planner.insertions.sort_by_key(|(offset, _)| *offset);
        (planner.file, planner.insertions)
    };
    let (file, insertions) = plan_with(&BTreeSet::new());
    let minified = minified_sources(&file);
    Ok(if minified.is_empty() { (file, insertions) } else { plan_with(&minified) })
}

fn minified_sources(file: &ProbedFile) -> BTreeSet<usize> {
    let by_line = file.statements.iter().counts_by(|(_, source, line)| (*source, *line));
    let by_source = by_line.into_iter().map(|((source, _), count)| (source, count)).into_group_map();
    let is_minified = |counts: &[usize]| {
        let crowded: usize = counts.iter().filter(|count| **count >= STATEMENTS_OF_A_MINIFIED_LINE).sum();
        2 * crowded > counts.iter().sum::<usize>()
    };
    by_source.into_iter().filter(|(_, counts)| is_minified(counts)).map(|(source, _)| source).collect()
}

pub fn apply(text: &str, insertions: &Insertions) -> String {
    let (mut probed, mut copied) = (String::with_capacity(2 * text.len()), 0);
    for (offset, insertion) in insertions {
        probed += &text[copied..*offset as usize];
        probed += insertion;
        copied = *offset as usize;
    }
    probed + &text[copied..]
}

impl Planner<'_> {
    fn insert(&mut self, offset: u32, text: impl Into<String>) {
        self.insertions.push((offset, text.into()));
    }

    fn start_runtime(&mut self, first: &Statement) {
        let (global, hit) = (&self.index.global, self.hit(self.file.loaded));
        let require = r#"globalThis.process?.getBuiltinModule?.("module").createRequire("/")"#;
        // The terminal interface compiles a script unless its path, as written, leads through `node_modules`.
        let runtime =
            format!(r#"globalThis.process.getBuiltinModule("fs").realpathSync("{}/js/probes.cjs")"#, paths::TRIAL);
        let start = format!(r#";typeof {global}>"u"&&{require}({runtime}).start("{global}");"#);
        self.insert(statement_start(first), format!("{start}{hit};"));
    }

    fn hit(&self, point: u32) -> String {
        format!(r#"typeof {0}<"u"&&{0}.hit({point})"#, self.index.global)
    }

    /// The start of a call of the runtime's `method`, which gives its first argument back.
    fn passing_through(&self, method: &str) -> String {
        format!(r#"(typeof {0}<"u"?{0}.{method}:e=>e)("#, self.index.global)
    }

    /// The end of that call. The global's name tells it from the author's arguments.
    fn closing(&self, more: &str) -> String {
        format!(r#","{}"{more})"#, self.index.global)
    }

    pub(super) fn wrap(&mut self, span: Span, method: &str, more: &str, inner: impl FnOnce(&mut Self)) {
        self.insert(span.start, self.passing_through(method));
        inner(self);
        self.insert(span.end, self.closing(more));
    }

    pub(super) fn is_own(&self, span: Span) -> bool {
        self.origins.own(span.start as usize).is_some()
    }

    fn caught_argument(&self) -> String {
        if self.open_catches == 0 { String::new() } else { format!(r#",typeof {CAUGHT}<"u"&&{CAUGHT}"#) }
    }

    fn source(&mut self, own: usize) -> usize {
        *self.sources.entry(own).or_insert_with(|| self.index.source(self.origins, own))
    }

    /// The source and the line that a statement counts for, if any.
    pub(super) fn line_of(&mut self, span: Span) -> Option<(usize, u32)> {
        let origin = self.origins.own(span.start as usize)?;
        let source = self.source(origin.source);
        (!self.minified.contains(&source)).then_some((source, origin.position.line + 1))
    }

    fn statement_hit(&mut self, span: Span) -> Option<String> {
        let ((source, line), point) = (self.line_of(span)?, self.index.next_point());
        self.file.statements.push((point, source, line));
        Some(self.hit(point))
    }

    fn function_point(&mut self, span: Span, own_name: Option<&str>) -> Option<u32> {
        let bound = self.binding.take().filter(|(start, _)| *start == span.start).map(|(_, name)| name);
        let origin = self.origins.own(span.start as usize)?;
        let end = self.origins.own(span.end as usize - 1).filter(|end| end.source == origin.source);
        let (point, source) = (self.index.next_point(), self.source(origin.source));
        if self.minified.contains(&source) {
            self.file.statements.push((point, source, origin.position.line + 1));
        }
        self.file.functions.push(Function {
            point,
            source,
            name: crate::text::clip(own_name.or(bound.as_deref()).unwrap_or_default(), 100),
            line: origin.position.line + 1,
            column: origin.position.column,
            end_line: end.map_or(0, |end| end.position.line).max(origin.position.line) + 1,
        });
        Some(point)
    }

    fn enter_body(&mut self, body: &ast::FunctionBody, point: Option<u32>) {
        if let Some(hit) = point.map(|point| self.hit(point)) {
            self.insert(body.directives.last().map_or(body.span.start + 1, |last| last.span.end), format!(";{hit};"));
        }
    }

    /// The body of an `if` or a loop, which needs braces to hold a probe too.
    fn branch(&mut self, body: &Statement) {
        let hit = if runs(body) { self.statement_hit(body.span()) } else { None };
        let Some(hit) = hit else { return self.visit_statement(body) };
        self.insert(body.span().start, format!("{{{hit};"));
        self.visit_statement(body);
        self.insert(body.span().end, "}");
    }

    fn loop_body(&mut self, body: &Statement) {
        self.open_loops += 1;
        self.branch(body);
        self.open_loops -= 1;
    }

    /// `whole` is the statement or expression, with its attributes.
    fn name_import(&mut self, specifier: &str, whole: Span) {
        if specifier.starts_with('.') {
            let is_text = pattern!(r#"\btype["']?\s*:\s*["']text["']"#).is_match(whole.source_text(self.text));
            let list = if is_text { &mut self.file.texts } else { &mut self.file.imports };
            list.extend(self.scripts.resolve(self.path, specifier));
        }
    }

    /// Whether a handler here is one try among several, as when it looks for a module in more than one place.
    fn tries_others(&self, handler: Span) -> bool {
        self.open_loops > 0 || pattern!(r"\b(import|\w*[rR]equire\d*)\s*\(").is_match(handler.source_text(self.text))
    }

    /// An open file has some of the methods of `node:fs`, and they take no path.
    fn may_be_of_a_handle(&self, callee: &Expression) -> bool {
        let Expression::StaticMemberExpression(member) = callee else { return false };
        ["readFile", "writeFile", "appendFile"].contains(&member.property.name.as_str())
            && !pattern!("(?i)fs|promises").is_match(member.object.span().source_text(self.text))
    }

    /// The runtime's method for that argument of a call, with its further arguments.
    fn watcher(&self, callee: &Expression, position: usize, argument: &Expression) -> Option<(&'static str, String)> {
        let name = called_name(callee);
        let takes_a_path = pattern!(concat!(
            r"^(file|(readFile|readdir|opendir|exists|l?stat|access|open|mkdir|copyFile|writeFile|appendFile)(Sync)?\d*",
            r"|create(Read|Write)Stream\d*)$",
        ));
        match (name, position) {
            ("catch", 0) | ("then", 1) => Some(("handler", format!(",{}", self.tries_others(argument.span())))),
            (_, 0) if takes_a_path.is_match(name) && !matches!(argument, Expression::ObjectExpression(_)) => {
                // These three are common names of other things than files.
                let is_vague = ["open", "file", "exists"].contains(&name) || self.may_be_of_a_handle(callee);
                let reads = pattern!(r"^(readFile|createReadStream|copyFile|l?stat)").is_match(name)
                    || ["file", "Bun.file"].contains(&callee.span().source_text(self.text));
                let writes = pattern!("^(writeFile|appendFile|createWriteStream|mkdir|open(Sync|$))").is_match(name);
                Some(("path", format!(",{is_vague},{reads},{writes}")))
            }
            _ => None,
        }
    }
}

/// Whether a statement does something when it is reached, unlike a declaration or a block.
fn runs(statement: &Statement) -> bool {
    match statement {
        Statement::ExportDeclaration(export) => matches!(export.declaration, ast::Declaration::VariableDeclaration(_)),
        Statement::ExportDefaultDeclaration(export) => export.declaration.is_expression(),
        Statement::VariableDeclaration(variables) => !variables.declare,
        Statement::BlockStatement(_) | Statement::EmptyStatement(_) => false,
        other => !other.is_declaration() && !other.is_module_declaration(),
    }
}

/// Decorators may stand before the `export` at which a statement's span starts.
fn statement_start(statement: &Statement) -> u32 {
    let class = match statement {
        Statement::ExportDeclaration(export) if let ast::Declaration::ClassDeclaration(class) = &export.declaration => {
            class
        }
        Statement::ExportDefaultDeclaration(export)
            if let ast::ExportDefaultDeclarationKind::ClassDeclaration(class) = &export.declaration =>
        {
            class
        }
        other => return other.span().start,
    };
    class.decorators.iter().map(|decorator| decorator.span.start).fold(statement.span().start, u32::min)
}

/// The last name in `a`, `a.b` or `(0, a.b)`.
fn called_name<'a>(callee: &'a Expression) -> &'a str {
    match callee.get_inner_expression() {
        Expression::Identifier(identifier) => identifier.name.as_str(),
        Expression::StaticMemberExpression(member) => member.property.name.as_str(),
        Expression::SequenceExpression(sequence) => sequence.expressions.last().map_or("", called_name),
        _ => "",
    }
}

fn makes_an_error(expression: &Expression) -> bool {
    match expression {
        Expression::NewExpression(new) => pattern!(r"(Error|Exception)\d*$").is_match(called_name(&new.callee)),
        Expression::CallExpression(call) => {
            pattern!("^(Type|Range|Reference|Syntax|URI)?Error$").is_match(called_name(&call.callee))
        }
        _ => false,
    }
}

impl<'a> Visit<'a> for Planner<'_> {
    fn visit_statements(&mut self, statements: &oxc_allocator::Vec<'a, Statement<'a>>) {
        for statement in statements {
            if runs(statement)
                && let Some(hit) = self.statement_hit(statement.span())
            {
                self.insert(statement.span().start, format!(";{hit};"));
            }
            if let (Statement::IfStatement(test), Some(last)) = (statement, statements.last()) {
                self.note_condition(test, last.span());
            }
            self.visit_statement(statement);
        }
    }

    fn visit_new_expression(&mut self, new: &ast::NewExpression<'a>) {
        let outer = std::mem::replace(&mut self.is_in_constructor, true);
        self.visit_expression(&new.callee);
        self.is_in_constructor = outer;
        self.visit_arguments(&new.arguments);
    }

    fn visit_binary_expression(&mut self, test: &ast::BinaryExpression<'a>) {
        if !self.probe_equality(test) {
            walk::walk_binary_expression(self, test);
        }
    }

    fn visit_switch_statement(&mut self, switch: &ast::SwitchStatement<'a>) {
        if !self.probe_switch(switch) {
            walk::walk_switch_statement(self, switch);
        }
    }

    fn visit_computed_member_expression(&mut self, lookup: &ast::ComputedMemberExpression<'a>) {
        if self.is_in_constructor || !self.probe_lookup(lookup) {
            walk::walk_computed_member_expression(self, lookup);
        }
    }

    fn visit_static_member_expression(&mut self, property: &ast::StaticMemberExpression<'a>) {
        if self.is_in_constructor || !self.probe_property(property) {
            walk::walk_static_member_expression(self, property);
        }
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        match statement {
            Statement::IfStatement(it) => {
                self.visit_expression(&it.test);
                [&it.consequent].into_iter().chain(&it.alternate).for_each(|body| self.branch(body));
            }
            Statement::ForOfStatement(it) => {
                self.visit_for_statement_left(&it.left);
                self.visit_expression(&it.right);
                self.loop_body(&it.body);
            }
            Statement::ForInStatement(it) => {
                self.visit_for_statement_left(&it.left);
                self.visit_expression(&it.right);
                self.loop_body(&it.body);
            }
            Statement::ForStatement(it) => {
                it.init.iter().for_each(|init| self.visit_for_statement_init(init));
                it.test.iter().chain(&it.update).for_each(|part| self.visit_expression(part));
                self.loop_body(&it.body);
            }
            Statement::WhileStatement(it) => {
                self.visit_expression(&it.test);
                self.loop_body(&it.body);
            }
            Statement::ImportDeclaration(it) if it.import_kind.is_value() => {
                self.name_import(&it.source.value, it.span)
            }
            Statement::ExportAllDeclaration(it) if it.export_kind.is_value() => {
                self.name_import(&it.source.value, it.span)
            }
            Statement::ExportFromDeclaration(it) if it.export_kind.is_value() => {
                self.name_import(&it.source.value, it.span)
            }
            other => walk::walk_statement(self, other),
        }
    }

    fn visit_function(&mut self, function: &ast::Function<'a>, flags: ScopeFlags) {
        if let Some(body) = &function.body {
            let point = self.function_point(function.span, function.id.as_ref().map(|id| id.name.as_str()));
            self.enter_body(body, point);
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ast::ArrowFunctionExpression<'a>) {
        let (point, body) = (self.function_point(arrow.span, None), arrow.body.span());
        match (&arrow.body, point) {
            (ast::ArrowFunctionBody::FunctionBody(block), point) => self.enter_body(block, point),
            (_, Some(point)) => {
                // The expression is a line of its own, which runs with the function and not with its declaration.
                let line = self.line_of(body);
                self.file.statements.extend(line.map(|(source, line)| (point, source, line)));
                // Bun drops the parentheses around an object in a conditional, and it needs them once the probe is gone.
                if body.source_text(self.text).starts_with(['(', '<']) {
                    self.insert(body.start, format!("({},", self.hit(point)));
                    walk::walk_arrow_function_expression(self, arrow);
                    return self.insert(body.end, ")");
                }
                self.insert(body.start, format!("{}?0:", self.hit(point)));
            }
            (_, None) => {}
        }
        walk::walk_arrow_function_expression(self, arrow);
    }

    fn visit_variable_declarator(&mut self, declarator: &ast::VariableDeclarator<'a>) {
        let named = declarator.init.as_ref().zip(declarator.id.get_identifier_name());
        self.binding = named.map(|(value, name)| (value.span().start, name.to_string()));
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_object_property(&mut self, property: &ast::ObjectProperty<'a>) {
        self.binding = property.key.static_name().map(|name| (property.value.span().start, name.into_owned()));
        walk::walk_object_property(self, property);
    }

    fn visit_method_definition(&mut self, method: &ast::MethodDefinition<'a>) {
        self.binding = method.key.name().map(|name| (method.value.span.start, name.into_owned()));
        walk::walk_method_definition(self, method);
    }

    fn visit_catch_clause(&mut self, clause: &ast::CatchClause<'a>) {
        let name = match &clause.param {
            _ if !self.is_own(clause.span) => None,
            // A pattern leaves no name for the whole error.
            Some(parameter) => parameter.pattern.get_identifier_name().map(|name| name.to_string()),
            None => {
                self.insert(clause.body.span.start, "(__labError)");
                Some("__labError".to_owned())
            }
        };
        let Some(name) = name else { return walk::walk_catch_clause(self, clause) };
        let (call, tries_others) = (self.passing_through("caught"), self.tries_others(clause.body.span));
        let closing = self.closing(&format!(",{tries_others}"));
        self.insert(clause.body.span.start + 1, format!("const {CAUGHT}={call}{name}{closing};"));
        self.open_catches += 1;
        walk::walk_catch_clause(self, clause);
        self.open_catches -= 1;
    }

    fn visit_throw_statement(&mut self, throw: &ast::ThrowStatement<'a>) {
        let value = &throw.argument;
        let is_new = matches!(value, Expression::NewExpression(_));
        if makes_an_error(value) || !self.is_own(throw.span) || matches!(value, Expression::SequenceExpression(_)) {
            return self.visit_expression(value);
        }
        let (method, caught) = (if is_new { "made" } else { "thrown" }, self.caught_argument());
        self.wrap(value.span(), method, &caught, |planner| planner.visit_expression(value));
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let (span, inner) = (expression.span(), |planner: &mut Self| walk::walk_expression(planner, expression));
        match expression {
            _ if makes_an_error(expression) && self.is_own(span) => {
                self.wrap(span, "made", &self.caught_argument(), inner)
            }
            _ if makes_an_error(expression) => self.wrap(span, "madeByLibrary", "", inner),
            Expression::TaggedTemplateExpression(shell) if called_name(&shell.tag) == "$" && self.is_own(span) => {
                // Bun's shell looks a program up itself, and the plugin may never learn that it is missing.
                let command = shell.quasi.quasis.first().map_or("", |start| start.value.raw.as_str());
                match pattern!(r"^\s*([\w.+-]+)(\s|$)").captures(command) {
                    Some(found) if !found[2].is_empty() || shell.quasi.expressions.is_empty() => {
                        self.wrap(span, "shell", &format!(r#","{}""#, &found[1]), inner)
                    }
                    _ => inner(self),
                }
            }
            Expression::AssignmentExpression(assignment) if self.is_own(span) => {
                let target = assignment.left.span().source_text(self.text);
                match pattern!(r#"^(?:process|Bun)\.env(?:\.|\[["'])(\w+)"#).captures(target) {
                    Some(found) => self.wrap(span, "variable", &format!(r#","{}""#, &found[1]), inner),
                    None => inner(self),
                }
            }
            Expression::ImportExpression(import) => {
                if let Expression::StringLiteral(specifier) = &import.source {
                    self.name_import(&specifier.value, span);
                }
                inner(self);
            }
            _ => inner(self),
        }
    }

    fn visit_call_expression(&mut self, call: &ast::CallExpression<'a>) {
        if let Some(specifier) = call.common_js_require() {
            self.name_import(&specifier.value, call.span);
        }
        if self.probe_method(call) {
            return;
        }
        self.visit_expression(&call.callee);
        for (position, argument) in call.arguments.iter().enumerate() {
            let watcher = argument.as_expression().and_then(|value| self.watcher(&call.callee, position, value));
            match watcher.filter(|_| self.is_own(call.span)) {
                Some((method, more)) => {
                    self.wrap(argument.span(), method, &more, |planner| planner.visit_argument(argument))
                }
                None => self.visit_argument(argument),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probed(path: &str, text: &str) -> Result<String, String> {
        let scripts = Scripts { texts: [(path.to_owned(), text.to_owned())].into(), ..Scripts::default() };
        let mut index = Index { global: "__lab0a1b2c".to_owned(), ..Index::default() };
        plan(path, &scripts, &mut index, None).map(|(_, insertions)| apply(text, &insertions))
    }

    const AWKWARD: &str = r#"#!/usr/bin/env node
"use strict"
const out = []
outer: for (const a of [1, 2]) for (let b = 0; b < 2; b++) if (b) continue outer
else out.push(a)
const make = () => ({ é: "😀", then: (a, b) => b }), curry = a => b => a + b
class Own extends Error { constructor() { super("own") } get size() { return 1 } }
try { throw new Own } catch { out.push("bare") }
try { null.x } catch ({ name }) { out.push(name) }
try { try { missing() } catch (e) { { const e = new TypeError("inner"); throw e } } } catch (e) { out.push(e.message) }
try { throw 1, 2 } catch (e) { out.push(e) }
switch (out.length) { case 6: out.push(curry(1)(2), make().then(0, 4)); break; default: }
do out.push(new Error("x").message); while (0) out.push((function () { "use strict"; return this })())
const TABLE = { ab: () => "cd" }, none = undefined
switch (out[2]) { case "bare": TABLE["a" + "b"]().includes("cd") && none?.a.includes("ef") }
process.env.LAB_UNSET === "on" || /^a/.test(none?.b) || out.includes(none, 1) || "ab" === none?.c?.startsWith(none.d)
const KINDS = { Set }, isEither = (a, b) => (a || b).includes("ab") && a.length === 2
if (new KINDS["S" + "et"]().size || new Function(`return (${isEither})("cd", "ab")`)()) out.push("wrong")
const $ = (parts) => ({ text: () => parts[0] })
$`ls -l`.text()
Promise.reject(7).catch(e => console.log(JSON.stringify([...out, e, new Function(`return (${curry})(1)(1)`)()])))
"#;

    #[test]
    fn a_probed_script_does_the_same_on_the_same_lines() {
        let run = |script: &str| duct::cmd!("node", "-").stdin_bytes(script).read().unwrap();
        let start = format!("{}/js/probes.cjs", paths::TRIAL);
        let runtime = concat!(env!("CARGO_MANIFEST_DIR"), "/js/host/probes.cjs");
        for text in [AWKWARD.to_owned(), AWKWARD.replace('\n', "\r\n")] {
            let copy = probed("a.cjs", &text).unwrap();
            assert_eq!(copy.lines().count(), text.lines().count());
            assert_eq!(run(&copy.replace(&start, runtime)), r#"[1,2,"bare","TypeError","inner",2,3,4,"x",null,7,2]"#);
            assert_eq!(run(&copy.replace(&start, runtime)), run(&text));
        }
    }

    #[test]
    fn probed_typescript_still_parses() {
        let text = "\u{feff}@dec export class A<T> { constructor(private a: T) {} b = () => <T>this.a }\n\
            declare const c: 1; function f(a: 1): void; function f(a: any) { return g<1>(a as 1)!.catch((e): 1 => 1) }\n\
            namespace N { export const d = 1 } enum E { F } export default { f } satisfies object";
        probed("b.ts", &probed("a.ts", text).unwrap()).unwrap();
    }

    #[test]
    fn minified_code_has_probes_only_in_its_functions() {
        let lines = (0..20).map(|number| format!("function f{number}(a){{if(a)a++;return a}}")).collect_vec();
        let count = |text: String| probed("a.js", &text).unwrap().matches(".hit(").count();
        assert_eq!((count(lines.join("\n")), count(lines.join(""))), (1 + 20 * 4, 1 + 20));
    }

    #[test]
    fn a_script_that_does_not_parse_is_left_as_it_is() {
        assert!(probed("a.js", "let a = 1 2").unwrap_err().starts_with("it does not parse"));
    }
}
