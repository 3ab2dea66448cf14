//! `-A`, `-W` and `-D`, which apply in command-line order.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::lints::{Level, check_name};

const FLAGS: [(&str, char, Level, &str); 3] = [
    ("allow", 'A', Level::Allow, "Suppress a lint, or all `warnings`"),
    ("warn", 'W', Level::Warn, "Report a lint as a warning"),
    ("deny", 'D', Level::Deny, "Report a lint, or all `warnings`, as an error"),
];

#[derive(Clone)]
pub struct Levels(pub Vec<(String, Level)>);

/// Whether an argument is one of the three flags, with or without its value.
pub fn is_flag(argument: &str) -> bool {
    argument.starts_with("--forbid")
        || FLAGS.iter().any(|(long, short, ..)| {
            argument.starts_with(&format!("-{short}")) || argument.starts_with(&format!("--{long}"))
        })
}

/// Clippy's lints are accepted and ignored, as rustc ignores them.
fn parse_lint_name(name: &str) -> Result<Option<String>, String> {
    if name.starts_with("clippy::") {
        return Ok(None);
    }
    check_name(name).map(|()| Some(name.into()))
}

impl Args for Levels {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(long, short, level, help)| {
            let flag = Arg::new(long).long(long).short(short).action(ArgAction::Append);
            let flag = flag.aliases((level == Level::Deny).then_some("forbid"));
            flag.value_name("LINT")
                .value_parser(parse_lint_name)
                .help(help)
                .help_heading("Lint levels")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Levels {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut levels = Vec::new();
        for (long, _, level, _) in FLAGS {
            let names = matches.get_many::<Option<String>>(long).unwrap_or_default();
            let positions = matches.indices_of(long).unwrap_or_default();
            let entries = positions.zip(names);
            levels.extend(entries.filter_map(|(index, name)| Some((index, name.clone()?, level))));
        }
        levels.sort_unstable();
        Ok(Self(levels.into_iter().map(|(_, name, level)| (name, level)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|levels| *self = levels)
    }
}
