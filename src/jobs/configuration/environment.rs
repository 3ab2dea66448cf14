//! Reads the environment variables from which Hadoop images generate their site files.

use super::read::Reader;
use super::text::{Text, join_locations};
use super::{Configuration, Entry, SiteFile, SiteName, UNKNOWN};
use crate::jobs::Layer;
use crate::jobs::config::Setting;

/// Returns the site file and the key that the variable `name` sets.
fn decode_name(name: &str) -> Option<(SiteFile, String)> {
    // The `apache/hadoop` image: `MAPRED-SITE.XML_mapreduce.map.memory.mb`.
    if let Some((file_name, key)) = name.split_once('_').filter(|it| it.0.contains('.')) {
        return Some((SiteFile::from_section_name(file_name)?, key.into()));
    }
    // The `bde2020/hadoop` images: `YARN_CONF_yarn_scheduler_maximum___allocation___mb`.
    let (module, key) = name.split_once("_CONF_")?;
    let suffix = if module == "SPARK" { "defaults" } else { "site" };
    let site = SiteFile::from_section_name(&[module, suffix].concat())?;
    let parts: Vec<_> =
        key.replace("___", "-").split("__").map(|it| it.replace('_', ".")).collect();
    // `YARN_CONF_DIR` is not a key.
    key.starts_with(char::is_lowercase).then(|| (site, parts.join("_")))
}

/// Returns the setting that the variable `name` makes in a site file, if it makes one.
pub(super) fn parse_variable(name: &Text, value: &Text) -> Option<(SiteFile, Setting)> {
    let (site, key) = decode_name(name)?;
    let location = join_locations(name.get_location(), value.get_location());
    let value = if value.is_empty() { UNKNOWN.into() } else { value.to_string() };
    Some((site, Setting { key, value, location, layer: Layer::Site }))
}

/// Splits `NAME=value`.
pub(super) fn split_assignment(text: &Text) -> Option<(Text, Text)> {
    text.split_once('=').map(|(name, value)| (text.get_part(name), text.get_part(value)))
}

/// Splits a line of Compose's `env_file` syntax into a name and an unquoted value.
fn split_line(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches('\u{feff}').trim_ascii();
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once(['=', ':'])?;
    let value = value.trim_ascii();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split(quote).next()?,
        _ => value.split(" #").next()?.split("\t#").next()?.trim_ascii_end(),
    };
    Some((name.trim_ascii(), value))
}

impl Reader<'_> {
    /// Reads an environment file as a set of site files.
    pub(super) fn read_environment(&mut self, text: &Text) {
        let variables = text.split(['\n', '\r']).filter_map(split_line);
        let settings: Vec<_> = variables
            .filter_map(|(name, value)| parse_variable(&text.get_part(name), &text.get_part(value)))
            .collect();
        for site in SiteFile::ALL {
            let entries = settings.iter().filter(|it| it.0 == site).map(|(_, setting)| {
                Entry::new(setting.key.clone(), setting.value.clone(), setting.location)
            });
            let name = SiteName { file: site, variant: SiteName::ENVIRONMENT_VARIANT.into() };
            let section = Configuration::new(self.configuration.file, Some(name));
            let section = Configuration { entries: entries.collect(), ..section };
            self.sections.extend((!section.entries.is_empty()).then_some(section));
        }
    }
}
