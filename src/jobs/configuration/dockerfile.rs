//! Reads the variables and commands of a Dockerfile. Each build stage is one shell session.

use parse_dockerfile::{Command, Dockerfile, Instruction, UnescapedString};

use super::read::Reader;
use super::shell::Shell;
use super::template;
use super::text::Text;

const MAX_SKIPPED_LINES: usize = 256;

impl Reader<'_> {
    pub(super) fn read_dockerfile(&mut self, source: &Text) {
        let mut text = template::mask_tags(source);
        // The parser takes the lines of a here-document after `&&` for instructions, and rejects them.
        for _ in 0..MAX_SKIPPED_LINES {
            let Err(error) = parse_dockerfile::parse(&text) else { break };
            let Some(line) = text.split_inclusive('\n').nth(error.line().saturating_sub(1)) else {
                break;
            };
            text = text.replace_ranges([(text.get_range(line), "")].into_iter());
        }
        let Ok(Dockerfile { instructions, .. }) = parse_dockerfile::parse(&text) else {
            return self.report_malformed(
                source,
                source.locate_position(1, 1),
                "malformed Dockerfile",
            );
        };
        let decode =
            |string: &UnescapedString| text.slice(string.span.clone()).align(&string.value);
        for stage in instructions.chunk_by(|_, next| !matches!(next, Instruction::From(_))) {
            let mut shell = Shell::new(self);
            for instruction in stage {
                let (command, here_documents) = match instruction {
                    Instruction::Env(instruction) => {
                        shell.run_script(&translate_env(&decode(&instruction.arguments)));
                        continue;
                    }
                    Instruction::Run(run) => (&run.arguments, &run.here_docs[..]),
                    Instruction::Cmd(cmd) => (&cmd.arguments, &[][..]),
                    Instruction::Entrypoint(entrypoint) => (&entrypoint.arguments, &[][..]),
                    _ => continue,
                };
                match command {
                    Command::Exec(words) => shell.run_program(words.value.iter().map(decode)),
                    Command::Shell(script) => {
                        shell.run_subshell(&remove_comments(&text.slice(script.span.clone())))
                    }
                    _ => {}
                }
                // `RUN <<EOF` runs the document.
                here_documents
                    .iter()
                    .for_each(|it| shell.run_subshell(&text.slice(it.span.clone())));
            }
            shell.finish();
        }
    }
}

/// Translates the arguments of `ENV name=value ...` or `ENV name value` to a shell command.
fn translate_env(arguments: &Text) -> Text {
    let mut command = Text::new("export ", arguments.get_location());
    match arguments.split_once([' ', '\t']).filter(|(name, _)| !name.contains('=')) {
        Some((name, value)) => {
            command.push(&arguments.get_part(name));
            command.push_str("=\"");
            command.push(&arguments.get_part(value.trim_matches([' ', '\t', '"', '\''])));
            command.push_str("\"");
        }
        None => command.push(arguments),
    }
    command
}

/// Removes the comments and blank lines that a Dockerfile allows between continued lines.
fn remove_comments(script: &Text) -> Text {
    let mut result = script.slice(0..0);
    for line in
        script.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
    {
        result.push(&script.get_part(line.trim_ascii_end().trim_end_matches('\\')));
    }
    result
}
