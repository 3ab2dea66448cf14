//! Parses settings from the command lines of `hadoop` and `spark-submit`, one word at a time.

use super::config::Setting;
use super::configuration::UNKNOWN;
use super::keys::{self, CONFIGURATION_FILE, DEPLOY_MODE, IS_PYTHON, PROPERTIES_FILE};
use super::{Layer, Role, spelling};
use crate::source::Location;

/// The programs that accept the options of `spark-submit`.
pub const SPARK_PROGRAMS: &str = "pyspark pyspark2 spark-shell spark-sql spark-submit spark2-shell \
    spark2-submit spark3-shell spark3-submit sparkR start-connect-server.sh start-thriftserver.sh";
/// The programs that accept Hadoop's `-D` or Hive's `--hiveconf`.
pub const HADOOP_PROGRAMS: &str = "beeline hadoop hbase hive mahout mapred pig sqoop yarn";
const SPARK_SWITCHES: &str = "-h --help --load-spark-defaults --supervise -v --verbose --version";
const DEFINITION_OPTIONS: &str = "-D --conf --hiveconf -hiveconf -jobconf";

/// Whether the space-separated `list` contains `name`.
pub fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Returns the last component of the path `word`, or `""` if `word` contains whitespace.
pub fn get_program_name(word: &str) -> &str {
    word.rsplit('/').next().filter(|_| !word.contains(char::is_whitespace)).unwrap_or_default()
}

/// Returns the key that `option` sets.
fn get_option_key(option: &str) -> Option<&'static str> {
    Some(match option {
        "--executor-memory" => Role::Executor.memory_key(),
        "--driver-memory" => Role::Driver.memory_key(),
        "--driver-java-options" => Role::Driver.java_options_key(),
        "--executor-cores" => keys::EXECUTOR_CORES,
        "--master" => keys::SPARK_MASTER,
        "--deploy-mode" => DEPLOY_MODE,
        "--properties-file" => PROPERTIES_FILE,
        "--extra-properties-file" | "-conf" => CONFIGURATION_FILE,
        _ => return None,
    })
}

/// Splits `key=value`, `-Dkey=value` or `--conf=key=value` into the key and the value.
fn split_definition(word: &str) -> Option<(&str, &str)> {
    let prefixes = ["-D", "--conf=", "--conf ", "--hiveconf="];
    let rest = prefixes.iter().find_map(|prefix| word.strip_prefix(prefix)).unwrap_or(word);
    rest.trim_start().split_once('=')
}

/// Whether `word` is an option that sets a key, or the start of one.
fn is_setting_option(word: &str) -> bool {
    get_option_key(word.split('=').next().unwrap_or(word)).is_some()
        || is_listed(DEFINITION_OPTIONS, word)
        || (word.starts_with('-') && split_definition(word).is_some_and(|it| keys::is_key(it.0)))
}

/// Splits `text` if it is a list of arguments, as for `sh -c`. A single argument is not split.
pub fn split_command_line(text: &str) -> Vec<String> {
    let is_definition = split_definition(text).is_some_and(|(key, _)| keys::is_key(key));
    let mut words = text.split_ascii_whitespace().skip(usize::from(is_definition));
    let is_command_line = text.contains(char::is_whitespace)
        && words.any(|word| is_setting_option(word.trim_matches(['"', '\''])));
    if is_command_line { split_shell_words(text) } else { vec![text.into()] }
}

/// Splits `line` at unquoted whitespace. Unlike a shell, it accepts unbalanced quotes, which occur
/// when `line` is a fragment.
pub fn split_shell_words(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in line.chars().filter(|&character| character != '\\') {
        match quote {
            Some(open) if character == open => quote = None,
            None if character == '"' || character == '\'' => quote = Some(character),
            None if character.is_ascii_whitespace() => words.push(String::new()),
            _ => words.last_mut().expect("`words` is never empty").push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    /// No word has identified the program.
    #[default]
    Start,
    Spark,
    /// After `hadoop jar FILE`, where the name of a main class can follow.
    HadoopMainClass,
    HadoopOptions,
    /// The remaining words are the arguments of the application.
    Finished,
}

/// The meaning of the word after an option.
#[derive(Clone, Copy)]
enum Operand {
    ValueOf(&'static str, Location),
    Definition,
    Other,
}

#[derive(Clone, Default)]
pub struct ArgumentParser {
    state: State,
    operand: Option<Operand>,
}

impl ArgumentParser {
    /// Creates a parser for the words after `spark-submit`.
    pub fn for_spark() -> Self {
        Self { state: State::Spark, operand: None }
    }

    /// Whether the next word can be an option that sets a key.
    pub fn expects_option(&self) -> bool {
        self.state != State::Finished && self.operand.is_none()
    }

    /// Whether the remaining words are the arguments of the application.
    pub fn is_finished(&self) -> bool {
        self.state == State::Finished
    }

    /// The location of the previous word, if it is an option such as `--master`.
    pub fn get_pending_option(&self) -> Option<Location> {
        if let Some(Operand::ValueOf(_, location)) = self.operand { Some(location) } else { None }
    }

    /// Returns the setting that `word` completes. Its key starts with [`UNKNOWN`] if it is unknown.
    pub fn parse_word(&mut self, word: &str, location: Location) -> Option<Setting> {
        let create_setting = |key: &str, value: &str, layer| {
            Some(Setting { key: key.into(), value: value.into(), location, layer })
        };
        match self.operand.take().filter(|_| !word.starts_with("--")) {
            _ if self.state == State::Finished => return None,
            Some(Operand::ValueOf(key, option)) => {
                let location = if location.file == option.file { location } else { option };
                return Some(Setting { location, ..create_setting(key, word, Layer::Option)? });
            }
            Some(Operand::Definition) if word.starts_with(UNKNOWN) => {
                return create_setting(word, "", Layer::Argument);
            }
            Some(Operand::Definition) => return parse_definition(word, location),
            Some(Operand::Other) => return None,
            None => {}
        }
        if let Some(option) = spelling::find_pasted_option(word, is_setting_option) {
            self.state = State::Finished;
            return create_setting(option, "", Layer::Argument);
        }
        let (option, value) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        let key = get_option_key(option);
        let is_spark_option = (key.is_some() || option == "--conf") && option.starts_with("--");
        self.state = match self.state {
            State::Start if is_spark_option => State::Spark,
            State::HadoopMainClass if word.starts_with('-') => State::HadoopOptions,
            state => state,
        };
        self.operand = match (key, value) {
            (Some(key), Some(value)) => return create_setting(key, value, Layer::Option),
            (Some(key), None) => Some(Operand::ValueOf(key, location)),
            _ if is_listed(DEFINITION_OPTIONS, word) => Some(Operand::Definition),
            _ if word == "-c" && self.state == State::Spark => Some(Operand::Definition),
            _ if word.strip_prefix("-D").is_some_and(|key| key.starts_with(UNKNOWN)) => {
                return create_setting(&word[2..], "", Layer::Argument);
            }
            (_, Some(_)) => return parse_definition(word, location),
            _ if word.starts_with('-') => {
                let has_operand = self.state != State::Start && !is_listed(SPARK_SWITCHES, word);
                has_operand.then_some(Operand::Other)
            }
            _ if self.parse_positional(word) => {
                return create_setting(IS_PYTHON, "true", Layer::Argument);
            }
            _ => return None,
        };
        None
    }

    /// Advances past a word that is not an option. Returns whether it starts a Python application.
    fn parse_positional(&mut self, word: &str) -> bool {
        let program = get_program_name(word);
        let is_python = match self.state {
            State::Start => program.starts_with("pyspark"),
            State::Spark => word.ends_with(".py") || word == "pyspark-shell",
            _ => false,
        };
        self.state = match self.state {
            State::Start if is_listed(SPARK_PROGRAMS, program) => State::Spark,
            State::Start if word == "jar" => {
                self.operand = Some(Operand::Other);
                State::HadoopMainClass
            }
            State::Start => State::Start,
            // An unknown word may be an option.
            state if word.chars().all(|character| character == UNKNOWN) => state,
            State::HadoopMainClass => State::HadoopOptions,
            _ => State::Finished,
        };
        is_python && self.state != State::Start
    }
}

fn parse_definition(word: &str, location: Location) -> Option<Setting> {
    let (key, value) = split_definition(word)?;
    // A message such as "key=0 is not allowed" is not a setting.
    let is_value = keys::is_java_options_key(key) || value.split_whitespace().count() <= 2;
    (is_value && (keys::is_key(key) || key.starts_with(UNKNOWN))).then(|| Setting {
        key: key.into(),
        value: value.into(),
        location,
        layer: Layer::Argument,
    })
}
