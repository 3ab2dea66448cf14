//! Selects the reader of a file by its name.

use std::path::Path;

use super::template;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Xml,
    Properties,
    /// A `.conf` file without `spark` in its name, which may be HOCON.
    Conf,
    Shell,
    Hive,
    Environment,
    Dockerfile,
    /// JSON or YAML.
    Document,
}

impl Format {
    pub fn detect(path: &Path) -> Option<Self> {
        let name = template::strip_template_extension(path)?;
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        Some(match extension.to_ascii_lowercase().as_str() {
            "xml" => Self::Xml,
            "properties" => Self::Properties,
            "conf" if name.contains("spark") => Self::Properties,
            "conf" => Self::Conf,
            "sh" | "bash" | "ksh" | "zsh" => Self::Shell,
            "hql" | "sql" | "q" | "hive" => Self::Hive,
            "json" | "yaml" | "yml" => Self::Document,
            "env" => Self::Environment,
            // The examples of the `apache/hadoop` image name their environment file `config`.
            _ if name == "config" || name.starts_with(".env.") => Self::Environment,
            "dockerfile" => Self::Dockerfile,
            _ if name.starts_with("Dockerfile") || name.starts_with("Containerfile") => {
                Self::Dockerfile
            }
            _ => return None,
        })
    }
}

/// Whether `path` has the name of a file that can configure a job.
pub fn has_configuration_extension(path: &Path) -> bool {
    Format::detect(path).is_some()
}
