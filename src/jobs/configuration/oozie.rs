//! Reads an Oozie workflow. Each action is a job.

use roxmltree::Node;

use super::read::Reader;
use super::text::Text;
use super::xml::{collect_text, read_property};
use super::{UNKNOWN, mask_placeholders};
use crate::jobs::arguments::{ArgumentParser, split_shell_words};
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::{Layer, keys};

fn list_children<'a, 'i>(node: Node<'a, 'i>, name: &str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

/// Returns the settings of `element`, which is `<global>` or the type element of an action.
fn read_settings(text: &Text, element: Node) -> Vec<Setting> {
    let is_spark = element.tag_name().name() == "spark";
    let mut parser = if is_spark { ArgumentParser::for_spark() } else { ArgumentParser::default() };
    // Oozie evaluates each `${expression}` before the job receives the value.
    let create_setting = |key: &str, value: &str, node: Node, layer| {
        let location = text.slice(node.range()).get_location();
        Setting { key: key.into(), value: mask_placeholders(value.trim_ascii()), location, layer }
    };
    let mut settings = Vec::new();
    for child in element.children() {
        let value = mask_placeholders(&collect_text(child));
        let key = match child.tag_name().name() {
            "job-xml" => keys::CONFIGURATION_FILE,
            "master" => keys::SPARK_MASTER,
            "mode" => keys::DEPLOY_MODE,
            "jar" if value.trim().ends_with(".py") => {
                settings.push(create_setting(keys::IS_PYTHON, "true", child, Layer::Argument));
                continue;
            }
            "configuration" => {
                for (key, value, node) in list_children(child, "property").filter_map(read_property)
                {
                    // This also skips `oozie.launcher.` keys: Oozie changes the launcher's heap.
                    let key = mask_placeholders(&key);
                    let value = value.filter(|_| keys::is_key(&key) || key.starts_with(UNKNOWN));
                    settings
                        .extend(value.map(|it| create_setting(&key, &it, node, Layer::Argument)));
                }
                continue;
            }
            name @ ("spark-opts" | "command" | "arg") if is_spark == (name == "spark-opts") => {
                let words = if name == "arg" { vec![value] } else { split_shell_words(&value) };
                let location = text.slice(child.range()).get_location();
                for word in words {
                    if is_spark && word.starts_with(UNKNOWN) && parser.expects_option() {
                        settings.push(create_setting(&word, "", child, Layer::Argument));
                    }
                    settings.extend(parser.parse_word(&word, location));
                }
                continue;
            }
            _ => continue,
        };
        settings.push(create_setting(key, &value, child, Layer::Option));
    }
    settings
}

impl Reader<'_> {
    pub(super) fn read_workflow(&mut self, text: &Text, workflow: Node) {
        let global: Vec<_> =
            list_children(workflow, "global").flat_map(|it| read_settings(text, it)).collect();
        for action in list_children(workflow, "action") {
            let Some(element) = action.first_element_child() else { continue };
            let mut settings = [&global[..], &read_settings(text, element)].concat();
            match element.tag_name().name() {
                "distcp" | "hive" | "hive2" | "java" | "map-reduce" | "pig" | "sqoop" => {}
                // The `<configuration>` of a Spark action does not size its containers.
                "spark" => settings
                    .retain(|it| !it.key.contains("mapred") && it.key != keys::CONFIGURATION_FILE),
                _ => continue,
            }
            self.jobs.push(CodeJob::new(action.attribute("name").unwrap_or("action"), settings));
        }
    }
}
