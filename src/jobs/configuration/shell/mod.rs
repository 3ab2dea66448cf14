//! Finds the jobs of a shell script by constant propagation. Nothing is executed.

mod command;
mod expansion;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use tree_sitter::{Node, Parser};

use super::read::Reader;
use super::text::Text;
use super::{MAX_VALUE_BYTES, SiteName, UNKNOWN, environment, get_cluster_directory, template};
use crate::budget::INTERPRETER_STEPS;
use crate::jobs::arguments::{ArgumentParser, split_shell_words};
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::keys;
use expansion::Word;

/// Deeper statements, calls and expansions are not evaluated.
const MAX_DEPTH: usize = 256;
/// A loop over more words is evaluated with an unknown variable.
const MAX_UNROLLED_ITERATIONS: usize = 16;
/// The variable that holds the positional parameters.
const PARAMETERS: &str = "@";

/// The elements of each variable with a known value. A scalar has one.
type Variables = BTreeMap<Rc<str>, Rc<[Text]>>;

pub(super) struct Shell<'r, 'a> {
    reader: &'r mut Reader<'a>,
    variables: Variables,
    functions: BTreeMap<String, Function>,
    /// The functions and sourced files that are being evaluated.
    call_stack: Vec<String>,
    /// The settings of the variables that an image turns into site files.
    environment: Vec<Setting>,
    /// The contents that the script writes to site files, by path.
    written_files: BTreeMap<String, Text>,
    depth: usize,
    /// Once this is 0, no call is inlined and no variable is known after a branch.
    remaining_steps: usize,
}

#[derive(Clone)]
struct Function {
    body: Rc<Text>,
    is_called: bool,
}

fn list_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn list_field<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).collect()
}

impl<'r, 'a> Shell<'r, 'a> {
    pub fn new(reader: &'r mut Reader<'a>) -> Self {
        let (variables, functions, call_stack, environment, written_files) = Default::default();
        let (depth, remaining_steps) = (0, INTERPRETER_STEPS);
        Self {
            reader,
            variables,
            functions,
            call_stack,
            environment,
            written_files,
            depth,
            remaining_steps,
        }
    }

    /// Evaluates the file or embedded script `text`, which may be a template.
    pub fn read(reader: &'r mut Reader<'a>, text: &Text) {
        let mut shell = Self::new(reader);
        shell.run_script(&template::mask_tags(text));
        shell.finish();
    }

    /// Evaluates the functions that only other scripts call, and adds the site files as jobs.
    pub fn finish(mut self) {
        for name in Vec::from_iter(self.functions.keys().cloned()).into_iter().rev() {
            let Function { body, is_called } = self.functions[&name].clone();
            if !is_called && keys::contains_pattern(&body) {
                self.variables.remove(PARAMETERS);
                self.run_subshell(&body);
            }
        }
        self.reader.jobs.push(CodeJob::new("environment", self.environment));
        let mut settings_by_cluster: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (path, text) in &self.written_files {
            let Some(name) = SiteName::from_path(Path::new(path)) else { continue };
            let cluster = (get_cluster_directory(Path::new(path)), name.variant);
            settings_by_cluster
                .entry(cluster)
                .or_default()
                .extend(self.reader.read_embedded(name.file, text));
        }
        for settings in settings_by_cluster.into_values() {
            self.reader
                .jobs
                .push(CodeJob { is_self_contained: true, ..CodeJob::new("site files", settings) });
        }
    }

    pub fn run_script(&mut self, script: &Text) {
        self.consume_steps(script.len() / 8);
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar is compatible");
        if let Some(tree) = parser.parse(script.as_bytes(), None) {
            self.run(script, tree.root_node(), None);
        }
    }

    pub fn run_subshell(&mut self, script: &Text) {
        let saved = self.copy_variables();
        self.run_script(script);
        self.variables = saved;
    }

    fn consume_steps(&mut self, step_count: usize) {
        self.remaining_steps = self.remaining_steps.saturating_sub(step_count);
    }

    fn copy_variables(&mut self) -> Variables {
        self.consume_steps(self.variables.len() / 8);
        if self.remaining_steps == 0 {
            self.variables.clear();
        }
        self.variables.clone()
    }

    /// Evaluates the statement `node` with `input` as its standard input. Returns its standard
    /// output, if that is known.
    fn run(&mut self, script: &Text, node: Node, input: Option<Text>) -> Option<Text> {
        if self.depth == MAX_DEPTH {
            self.variables.clear();
            return None;
        }
        self.depth += 1;
        self.consume_steps(1);
        let output = self.run_statement(script, node, input);
        self.depth -= 1;
        output
    }

    fn run_statement(&mut self, script: &Text, node: Node, input: Option<Text>) -> Option<Text> {
        let children = list_children(node);
        match node.kind() {
            "command" => {
                let parts = [list_field(node, "name"), list_field(node, "argument")].concat();
                let words = self.expand_words(script, &parts);
                return self.run_command(&words, input);
            }
            "redirected_statement" => return self.run_redirected(script, node, input),
            "pipeline" => {
                return children.iter().fold(input, |input, &it| self.run(script, it, input));
            }
            "variable_assignment" => self.run_assignment(script, node),
            "declaration_command" | "unset_command" => {
                children.iter().for_each(|&child| self.run_declaration(script, child))
            }
            "function_definition" => {
                let name = &script[node.child_by_field_name("name")?.byte_range()];
                let body = script.slice(node.child_by_field_name("body")?.byte_range()).into();
                self.functions.insert(name.into(), Function { body, is_called: false });
            }
            "list" => return self.run_list(script, node),
            "if_statement" => self.run_if(script, node),
            "case_statement" => {
                let items = children.iter().filter(|child| child.kind() == "case_item");
                let arms: Vec<_> = items.map(|item| list_children(*item)).chain([vec![]]).collect();
                self.run_arms(script, &arms);
            }
            "for_statement" => self.run_for(script, node),
            "while_statement" | "c_style_for_statement" => self.run_loop(script, &children),
            "subshell" | "command_substitution" => {
                let saved = self.copy_variables();
                self.run_all(script, &children);
                self.variables = saved;
            }
            // An operand of `(( ... ))` may be assigned.
            "variable_name"
                if node.parent().is_some_and(|it| it.kind().ends_with("_expression")) =>
            {
                self.variables.remove(&script[node.byte_range()]);
            }
            _ => return self.run_all(script, &children),
        }
        None
    }

    /// Evaluates `statements`, and returns the concatenation of their known output.
    fn run_all(&mut self, script: &Text, statements: &[Node]) -> Option<Text> {
        let outputs = statements.iter().filter_map(|&statement| self.run(script, statement, None));
        outputs.reduce(|mut output, next| {
            output.push(&next);
            output
        })
    }

    /// Evaluates `a && b || c`, which nests to the left, without recursion.
    fn run_list(&mut self, script: &Text, mut node: Node) -> Option<Text> {
        let mut operands = Vec::new();
        while let ("list", &[left, right]) = (node.kind(), &list_children(node)[..]) {
            let is_alternative = script[left.end_byte()..right.start_byte()].contains("||");
            operands.push((right, is_alternative));
            node = left;
        }
        let mut output = if node.kind() == "list" { None } else { self.run(script, node, None) };
        let mut skipped = self.copy_variables();
        for (operand, is_alternative) in operands.into_iter().rev() {
            if is_alternative {
                self.join_variables(&skipped);
                skipped = self.copy_variables();
            }
            output = self.run(script, operand, None);
        }
        self.join_variables(&skipped);
        output
    }

    fn run_if(&mut self, script: &Text, node: Node) {
        let (clauses, first_arm): (Vec<_>, Vec<_>) =
            list_children(node).into_iter().partition(|child| child.kind().ends_with("_clause"));
        let has_else = clauses.last().is_some_and(|clause| clause.kind() == "else_clause");
        let arms = [first_arm].into_iter().chain(clauses.into_iter().map(list_children));
        self.run_arms(script, &Vec::from_iter(arms.chain((!has_else).then(Vec::new))));
    }

    /// Evaluates each of `arms` from the current state, and joins their results.
    fn run_arms(&mut self, script: &Text, arms: &[Vec<Node>]) {
        let (initial, mut joined) = (self.copy_variables(), None);
        for arm in arms {
            self.consume_steps(initial.len() / 8);
            self.variables =
                if self.remaining_steps > 0 { initial.clone() } else { Variables::new() };
            self.run_all(script, arm);
            joined.inspect(|previous| self.join_variables(previous));
            joined = Some(std::mem::take(&mut self.variables));
        }
        self.variables = joined.unwrap_or(initial);
    }

    fn run_for(&mut self, script: &Text, node: Node) {
        let name = node.child_by_field_name("variable").map_or("", |it| &script[it.byte_range()]);
        let (body, words) =
            (list_field(node, "body"), self.expand_words(script, &list_field(node, "value")));
        let is_known = |word: &Word| !word.text.contains([UNKNOWN, '*', '?', '{']);
        if (1..=MAX_UNROLLED_ITERATIONS).contains(&words.len())
            && words.iter().all(is_known)
            && self.remaining_steps > 0
        {
            let initial = self.copy_variables();
            for word in words {
                self.variables.insert(name.into(), [word.text].into());
                self.run_all(script, &body);
            }
            // A `break` may have skipped the later iterations.
            self.join_variables(&initial);
        } else {
            self.variables.remove(name);
            self.run_loop(script, &body);
        }
    }

    /// Evaluates `body` once, and joins the result with that of no iteration.
    fn run_loop(&mut self, script: &Text, body: &[Node]) {
        self.run_arms(script, &[body.to_vec(), Vec::new()]);
    }

    /// Keeps the variables that have the same value in `other`.
    fn join_variables(&mut self, other: &Variables) {
        self.variables.retain(|name, value| {
            let joined = other.get(name).and_then(|other| join_values(value, other));
            joined.map(|joined| *value = joined).is_some()
        });
    }

    fn run_assignment(&mut self, script: &Text, node: Node) {
        let Some(name) = node.child_by_field_name("name") else { return };
        let is_append = script[name.end_byte()..].starts_with('+');
        let name = script.slice(name.byte_range());
        let empty = script.slice(node.end_byte()..node.end_byte());
        let value = node.child_by_field_name("value");
        let previous = is_append.then(|| self.get_variable(&name));
        let elements = match value.filter(|value| value.kind() == "array") {
            Some(array) => {
                let words = self.expand_words(script, &list_children(array));
                previous.into_iter().flatten().chain(words.into_iter().map(|it| it.text)).collect()
            }
            None => {
                let mut text = previous.and_then(|it| it.into_iter().next()).unwrap_or(empty);
                value.inspect(|&value| text.push(&self.expand_string(script, value)));
                vec![text]
            }
        };
        self.assign(&name, elements);
    }

    /// Evaluates an argument of `export`, `local` or `unset`.
    fn run_declaration(&mut self, script: &Text, argument: Node) {
        if argument.kind() == "variable_assignment" {
            return self.run_assignment(script, argument);
        }
        let word = self.expand_string(script, argument);
        let is_export =
            argument.parent().is_some_and(|it| script[it.byte_range()].starts_with("export"));
        match environment::split_assignment(&word) {
            Some((name, value)) => self.assign(&name, vec![value]),
            None if is_export => {}
            None => _ = self.variables.remove(&script[argument.byte_range()]),
        }
    }

    fn assign(&mut self, name: &Text, elements: Vec<Text>) {
        if let [value] = &elements[..] {
            self.environment.extend(environment::parse_variable(name, value).map(|it| it.1));
            if &**name == "PYSPARK_SUBMIT_ARGS" {
                let (mut parser, words) = (ArgumentParser::for_spark(), split_shell_words(value));
                let settings =
                    words.iter().filter_map(|it| parser.parse_word(it, value.get_location()));
                self.reader.jobs.push(CodeJob::new(name, settings.collect()));
            }
        }
        let length: usize = elements.iter().map(|element| element.len() + 1).sum();
        match name.split_once('[') {
            None if length < MAX_VALUE_BYTES => {
                self.variables.insert((**name).into(), elements.into())
            }
            indexed => self.variables.remove(indexed.map_or(&**name, |(array, _)| array)),
        };
    }

    /// Returns the elements of the variable `name`, or one unknown element.
    fn get_variable(&self, name: &Text) -> Vec<Text> {
        let elements = self.variables.get(&**name).map(|elements| elements.to_vec());
        elements.unwrap_or_else(|| vec![Text::new_unknown(name.get_location())])
    }
}

/// Joins two values of a variable. A list of options keeps its known words if a branch only appends
/// others that set no memory key, as in `OPTS="$OPTS --verbose"`.
fn join_values(left: &Rc<[Text]>, right: &Rc<[Text]>) -> Option<Rc<[Text]>> {
    if Rc::ptr_eq(left, right) {
        return Some(left.clone());
    }
    let concatenate = |value: &[Text]| Vec::from_iter(value.iter().map(|it| &**it)).join(" ");
    let mut values = [left, right].map(|value| (concatenate(value), value));
    values.sort_by_key(|(text, _)| text.len());
    let [(prefix, shorter), (longer, _)] = values;
    let suffix = longer.strip_prefix(&prefix)?;
    let is_neutral = suffix.starts_with(' ')
        && prefix.trim_start().starts_with('-')
        && !keys::contains_pattern(suffix)
        && !["-X", "master", "mode", UNKNOWN.encode_utf8(&mut [0; 4])]
            .iter()
            .any(|it| suffix.contains(it));
    (suffix.is_empty() || is_neutral).then(|| shorter.clone())
}
