//! Evaluates simple commands and their redirections.

use std::path::Path;
use std::rc::Rc;

use tree_sitter::Node;

use super::expansion::{Word, join_words};
use super::{PARAMETERS, Shell, list_children, list_field};
use crate::jobs::arguments::{
    ArgumentParser, HADOOP_PROGRAMS, SPARK_PROGRAMS, get_program_name, is_listed,
};
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::configuration::text::Text;
use crate::jobs::configuration::{SiteName, UNKNOWN, environment, template};
use crate::jobs::{Layer, keys};

/// The programs that run one of their arguments as a script.
const SHELLS: &str = "bash ksh runuser sh ssh su zsh";
const SQL_CLIENTS: &str = "beeline hive";
/// The built-in commands that assign to the variables that their arguments name.
const ASSIGNING_COMMANDS: &str = "getopts let mapfile printf read readarray";

#[derive(Clone, Copy, PartialEq)]
enum WriteMode {
    Replace,
    Append,
}

impl Shell<'_, '_> {
    /// Evaluates a command whose words need no expansion, such as an argument list in JSON.
    pub fn run_program(&mut self, words: impl Iterator<Item = Text>) {
        self.run_external(
            &Vec::from_iter(words.map(|text| Word { text, may_be_several: false })),
            None,
        );
    }

    pub(super) fn run_command(&mut self, words: &[Word], input: Option<Text>) -> Option<Text> {
        let (name, arguments) = words.split_first()?;
        if is_listed(ASSIGNING_COMMANDS, &name.text) {
            for word in arguments {
                self.variables.remove(word.text.split(['=', '+', '-', '*', '/']).next()?);
            }
        }
        match &*name.text {
            name if self.functions.contains_key(name) => self.call_function(name, arguments),
            "sudo"
                if arguments
                    .first()
                    .is_some_and(|it| ["cat", "echo", "tee"].contains(&&*it.text)) =>
            {
                return self.run_command(arguments, input);
            }
            "source" | "." => self.source_file(&arguments.first()?.text),
            "eval" => {
                self.run_nested(|shell| join_words(arguments).inspect(|it| shell.run_script(it)))
            }
            "shift" | "set" => {
                let remaining = self.variables.remove(PARAMETERS).filter(|_| arguments.is_empty());
                self.variables.insert(PARAMETERS.into(), remaining?.get(1..)?.into());
            }
            "cat" => return input,
            "echo" | "printf" => {
                let is_option = |word: &&Word| ["-e", "-n"].contains(&&*word.text);
                let mut output =
                    join_words(&arguments[arguments.iter().take_while(is_option).count()..])?;
                output.push_str("\n");
                let output = output.replace_all("\\n", "\n").replace_all("\\t", "\t");
                return (&*name.text == "echo" || arguments.len() == 1).then_some(output);
            }
            "tee" => {
                let is_append =
                    arguments.iter().any(|word| ["-a", "--append"].contains(&&*word.text));
                let mode = if is_append { WriteMode::Append } else { WriteMode::Replace };
                arguments.iter().for_each(|path| self.write_file(&path.text, input.as_ref(), mode));
            }
            _ => self.run_external(words, input),
        }
        None
    }

    /// Calls `run` if the budget allows it. Otherwise any variable may have changed.
    fn run_nested<T>(&mut self, run: impl FnOnce(&mut Self) -> T) {
        if self.remaining_steps > 0 { _ = run(self) } else { self.variables.clear() }
    }

    /// Evaluates the `body` of the function or file `name`, unless that would recurse.
    fn inline_script(&mut self, name: &str, body: &Text) {
        if self.call_stack.iter().any(|active| active == name) {
            return self.variables.clear();
        }
        self.call_stack.push(name.into());
        self.run_nested(|shell| shell.run_script(body));
        self.call_stack.pop();
    }

    fn call_function(&mut self, name: &str, arguments: &[Word]) {
        let Some(function) = self.functions.get_mut(name) else { return };
        function.is_called |= self.remaining_steps > 0;
        let body = function.body.clone();
        let declarations = body.lines().filter_map(|line| line.split_once("local "));
        let locals = declarations.flat_map(|(_, rest)| rest.split_whitespace());
        let names = locals.filter_map(|word| word.split(['=', ';']).next()).chain([PARAMETERS]);
        let saved: Vec<_> = names.map(|name| (name, self.variables.get(name).cloned())).collect();
        let parameters: Rc<[_]> = arguments.iter().map(|word| word.text.clone()).collect();
        self.variables.insert(PARAMETERS.into(), parameters);
        self.inline_script(name, &body);
        for (name, value) in saved {
            self.variables.remove(name);
            self.variables.extend(value.map(|value| (name.into(), value)));
        }
    }

    /// Evaluates a file beside the script. `$DIR/env.sh` is assumed to be relative to the script.
    fn source_file(&mut self, path: &Text) {
        let relative = path.rsplit_once(UNKNOWN).map_or(&**path, |it| it.1.trim_start_matches('/'));
        match self.reader.open_relative(self.reader.configuration.file, relative) {
            Some(Ok(text)) => self.inline_script(relative, &template::mask_tags(&text)),
            // The file may assign any variable.
            _ => self.variables.retain(|name, _| &**name == PARAMETERS),
        }
    }

    fn run_external(&mut self, words: &[Word], input: Option<Text>) {
        let find_program =
            |list| words.iter().position(|it| is_listed(list, get_program_name(&it.text)));
        if find_program("docker podman").is_some() {
            let variables =
                words.iter().filter_map(|word| environment::split_assignment(&word.text));
            let settings =
                variables.filter_map(|(name, value)| environment::parse_variable(&name, &value));
            self.reader.jobs.push(CodeJob::new("environment", settings.map(|it| it.1).collect()));
        }
        if let Some(index) = find_program(SHELLS) {
            let scripts = words[index..].iter().map(|word| &word.text).chain(&input);
            for script in scripts.filter(|it| it.contains(' ') && keys::contains_pattern(it)) {
                self.run_nested(|shell| shell.run_subshell(script));
            }
        }
        // `$SUBMIT --master yarn` names no program, but has the arguments of one.
        let is_unnamed = matches!(words, [name, next, ..]
            if name.text.is_unknown() && (next.text.starts_with("--") || next.text.starts_with("-D") || &*next.text == "jar"));
        let spark_start = find_program(SPARK_PROGRAMS).or(is_unnamed.then_some(0));
        let Some(start) = spark_start.or_else(|| find_program(HADOOP_PROGRAMS)) else { return };
        let mut settings = parse_arguments(&words[start..]);
        // In `launch.sh --master yarn --driver-memory 4`, `yarn` is not a program.
        settings.retain(|it| {
            spark_start.is_some() || it.layer != Layer::Option || it.key == keys::CONFIGURATION_FILE
        });
        let name = get_program_name(&words[start].text).replace(UNKNOWN, "command");
        let query = words.windows(2).find(|pair| &*pair[0].text == "-e").map(|pair| &pair[1].text);
        let is_sql_client = find_program(SQL_CLIENTS).is_some();
        let is_application = |pair: &&[Word]| match is_sql_client {
            true => &*pair[0].text == "-f",
            false => settings
                .iter()
                .any(|it| it.key == keys::IS_PYTHON && it.location == pair[1].text.get_location()),
        };
        if let Some([_, Word { text, .. }]) = words.windows(2).find(is_application) {
            let (key, value) = (keys::APPLICATION_FILE.into(), text.to_string());
            settings.push(Setting {
                key,
                value,
                location: text.get_location(),
                layer: Layer::Argument,
            });
        }
        match query.or(input.as_ref()).filter(|_| is_sql_client) {
            Some(query) => self.reader.read_hive(query, settings),
            None => self.reader.jobs.push(CodeJob::new(&name, settings)),
        }
    }

    pub(super) fn run_redirected(
        &mut self,
        script: &Text,
        node: Node,
        mut input: Option<Text>,
    ) -> Option<Text> {
        let (mut redirects, mut consumers) = (list_field(node, "redirect"), Vec::new());
        // The rest of the line after `<<EOF` is inside the node of the here-document.
        for document in redirects.clone().into_iter().filter(|it| it.kind() == "heredoc_redirect") {
            let children = list_children(document);
            let find_child = |kind| children.iter().copied().find(|child| child.kind() == kind);
            let is_literal = find_child("heredoc_start")
                .is_some_and(|start| script[start.byte_range()].contains(['\'', '"', '\\']));
            input = find_child("heredoc_body").map(|body| match is_literal {
                true => script.slice(body.byte_range()),
                false => self.expand_string(script, body),
            });
            redirects.extend(list_field(document, "redirect"));
            consumers
                .extend(find_child("pipeline").into_iter().chain(list_field(document, "right")));
        }
        let mut output = self.run(script, node.child_by_field_name("body")?, input);
        for redirect in redirects {
            let (operator, Some(path)) =
                (&script[redirect.byte_range()], redirect.child_by_field_name("destination"))
            else {
                continue;
            };
            if operator.starts_with('>') {
                let mode =
                    if operator.starts_with(">>") { WriteMode::Append } else { WriteMode::Replace };
                let path = self.expand_string(script, path);
                self.write_file(&path, output.take().as_ref(), mode);
            }
        }
        consumers.into_iter().fold(output, |input, consumer| self.run(script, consumer, input))
    }

    fn write_file(&mut self, path: &Text, contents: Option<&Text>, mode: WriteMode) {
        if mode == WriteMode::Replace {
            self.written_files.remove(&**path);
        }
        if let Some(contents) =
            contents.filter(|_| SiteName::from_path(Path::new(&**path)).is_some())
        {
            self.consume_steps(contents.len() / 8);
            self.written_files
                .entry(path.to_string())
                .or_insert_with(|| contents.slice(0..0))
                .push(contents);
        }
    }
}

fn parse_arguments(words: &[Word]) -> Vec<Setting> {
    let (mut parser, mut settings) = (ArgumentParser::default(), Vec::new());
    for (index, Word { text, may_be_several }) in words.iter().enumerate() {
        let location = text.get_location();
        // `$OPTIONS` and `"$@"` may set any key.
        if index > 0 && *may_be_several && text.is_unknown() && parser.expects_option() {
            settings.push(Setting {
                key: UNKNOWN.into(),
                value: String::new(),
                location,
                layer: Layer::Argument,
            });
        }
        settings.extend(parser.parse_word(text, location));
    }
    // An empty variable is a placeholder that the user fills in.
    for setting in
        settings.iter_mut().filter(|it| it.value.is_empty() && !keys::is_java_options_key(&it.key))
    {
        setting.value = UNKNOWN.into();
    }
    settings
}
