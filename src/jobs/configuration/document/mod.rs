//! Finds jobs in JSON and YAML by the structure of each node, at any depth.

mod tree;

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::read::Reader;
use super::shell::Shell;
use super::text::{Text, join_locations};
use super::{SiteFile, UNKNOWN, environment, template};
use crate::jobs::arguments::is_listed;
use crate::jobs::config::{CodeJob, Setting};
use crate::jobs::{Layer, Role, keys};
use tree::{NodeId, Tree};

/// Deeper nodes are not searched.
const MAX_DEPTH: usize = 256;
/// The keys whose values are commands in Compose, Kubernetes, EMR, Ansible and CI workflows.
const COMMAND_KEYS: &str = "args bash_command cmd command entrypoint run script shell";
/// A malformed file is reported only if it contains one of these.
const FORMAT_MARKERS: [&str; 6] =
    ["Classification", "kind: SparkApplication", "-site\"", "-site:", "_CONF_", "-SITE.XML_"];

impl Reader<'_> {
    pub(super) fn read_document(&mut self, source: &Text) {
        // JSON escapes a character as a surrogate pair, which YAML rejects. No setting has one.
        let text =
            template::mask_tags(source).replace_all("\\ud", "\\u0").replace_all("\\uD", "\\u0");
        // A placeholder outside quotes, as in `image: {REGISTRY}/spark`, can be a syntax error.
        let masked = LazyCell::new(|| template::mask_unquoted_placeholders(&text));
        match Tree::parse(&text).or_else(|error| Tree::parse(&masked).or(Err(error))) {
            Ok(tree) => {
                let mut search =
                    Search { reader: self, tree: &tree, visited: FxHashSet::default() };
                tree.roots.iter().for_each(|&root| search.visit(root, &[], 0));
            }
            Err(error) if FORMAT_MARKERS.iter().any(|marker| text.contains(marker)) => {
                let at = text.locate_position(error.marker().line(), error.marker().col() + 1);
                self.report_malformed(source, at, "malformed JSON or YAML");
            }
            Err(_) => {}
        }
    }
}

struct Search<'s, 'a> {
    reader: &'s mut Reader<'a>,
    tree: &'s Tree<'s>,
    visited: FxHashSet<NodeId>,
}

impl Search<'_, '_> {
    /// `inherited` has the site settings of the enclosing cluster definition.
    fn visit(&mut self, id: NodeId, inherited: &[Setting], depth: usize) {
        if depth == MAX_DEPTH || !self.visited.insert(id) {
            return;
        }
        let tree = self.tree;
        if tree
            .find_value(id, "kind")
            .is_some_and(|it| tree.get_str(it).ends_with("SparkApplication"))
        {
            return self.read_spark_application(id);
        }
        let own = self.read_cluster(id);
        let extended = (!own.is_empty()).then(|| [inherited, &own].concat());
        extended.iter().for_each(|settings| self.add_job("cluster", settings, Vec::new()));
        let cluster = extended.as_deref().unwrap_or(inherited);
        self.read_environment(id);
        self.read_commands(id, cluster);
        let is_setting = |setting: &Setting| keys::is_tracked(&setting.key);
        let settings = self.read_properties(id, Layer::JobFile).into_iter().filter(is_setting);
        let settings: Vec<_> = settings.map(Setting::discard_implausible_value).collect();
        if !settings.is_empty() {
            self.add_job("settings", cluster, settings);
        }
        let values = tree.get_entries(id).iter().map(|(_, value)| value);
        values.chain(tree.get_items(id)).for_each(|&child| self.visit(child, cluster, depth + 1));
    }

    fn add_job(&mut self, name: &str, cluster: &[Setting], settings: Vec<Setting>) {
        let job = CodeJob::new(name, [cluster, &settings].concat());
        self.reader.jobs.push(CodeJob { is_self_contained: !cluster.is_empty(), ..job });
    }

    fn create_setting(
        &self,
        key: &str,
        (name, value): (NodeId, NodeId),
        layer: Layer,
    ) -> Option<Setting> {
        let name = self.tree.get_text(name)?.get_location();
        let value = self.tree.get_text(value).unwrap_or_else(|| Text::new_unknown(name));
        let location = join_locations(name, value.get_location());
        Some(Setting { key: key.into(), value: value.to_string(), location, layer })
    }

    fn read_properties(&self, mapping: NodeId, layer: Layer) -> Vec<Setting> {
        let read_entry = |&entry: &(NodeId, NodeId)| {
            // Dataproc prefixes a key with its file, as in `spark:spark.executor.memory`.
            let key = self.tree.get_str(entry.0).rsplit(':').next()?;
            let has_prefix = key.len() < self.tree.get_str(entry.0).len();
            let layer = if has_prefix { Layer::Site } else { layer };
            keys::is_key(key).then(|| self.create_setting(key, entry, layer))?
        };
        self.tree.get_entries(mapping).iter().filter_map(read_entry).collect()
    }

    /// Returns the settings of the site files that are children of `id`, or items of such a list.
    fn read_cluster(&mut self, id: NodeId) -> Vec<Setting> {
        let tree = self.tree;
        let lists = tree.get_entries(id).iter().filter(|&&(key, _)| {
            tree.get_str(key).to_ascii_lowercase().starts_with("configuration")
        });
        let items = lists.flat_map(|&(_, list)| tree.get_items(list));
        // The items of a list that has no key are one cluster only in EMR's and Ambari's forms.
        let is_section = |item: &&NodeId| {
            tree.find_value(**item, "Classification").is_some()
                || tree.get_entries(**item).len() == 1
        };
        let mut settings = Vec::new();
        for &mapping in
            [&id].into_iter().chain(items).chain(tree.get_items(id).iter().filter(is_section))
        {
            // EMR and Ambari's API name the file in a field. Blueprints and ConfigMaps use it as a key.
            let name =
                ["Classification", "type"].iter().find_map(|it| tree.find_value(mapping, it));
            let sections =
                tree.get_entries(mapping).iter().copied().chain(name.map(|name| (name, mapping)));
            for (name, section) in sections {
                let Some(site) = SiteFile::from_section_name(tree.get_str(name)) else { continue };
                let properties = ["Properties", "ConfigurationProperties"]
                    .iter()
                    .find_map(|it| tree.find_value(section, it));
                let properties = properties.unwrap_or(section);
                if !self.visited.insert(properties) && properties != id {
                    continue;
                }
                match tree.get_text(properties) {
                    Some(text) => settings.extend(self.reader.read_embedded(site, &text)),
                    None => {
                        // Spark runs on YARN in these distributions.
                        let master =
                            self.create_setting(keys::SPARK_MASTER, (name, name), Layer::Site);
                        let is_on_yarn =
                            site == SiteFile::Spark && (mapping != id || section == mapping);
                        settings.extend(
                            master
                                .filter(|_| is_on_yarn)
                                .map(|it| Setting { value: "yarn".into(), ..it }),
                        );
                        settings.extend(self.read_properties(properties, Layer::Site));
                    }
                }
            }
        }
        settings
    }

    /// Reads `NAME: value` entries, `NAME=value` items, and Kubernetes' `{name, value}` items.
    fn read_environment(&mut self, id: NodeId) {
        let tree = self.tree;
        let may_be_variable = |id| tree.get_str(id).contains('_');
        let read_pair = |(name, value)| {
            may_be_variable(name).then(|| tree.get_text(name).zip(tree.get_text(value)))?
        };
        let read_item = |&item: &NodeId| match tree
            .find_value(item, "name")
            .zip(tree.find_value(item, "value"))
        {
            Some(pair) => read_pair(pair),
            None => may_be_variable(item)
                .then(|| environment::split_assignment(&tree.get_text(item)?))?,
        };
        let entries = tree.get_entries(id).iter().copied().filter_map(read_pair);
        let variables = entries.chain(tree.get_items(id).iter().filter_map(read_item));
        let settings =
            variables.filter_map(|(name, value)| environment::parse_variable(&name, &value));
        let settings: Vec<_> = settings.map(|(_, setting)| setting).collect();
        if !settings.is_empty() {
            self.add_job("environment", &[], settings);
        }
    }

    fn read_commands(&mut self, id: NodeId, cluster: &[Setting]) {
        let (tree, first_job) = (self.tree, self.reader.jobs.len());
        let mut entries: Vec<_> = (tree.get_entries(id).iter())
            .map(|&(key, value)| (tree.get_str(key).to_ascii_lowercase(), value))
            .filter(|(key, _)| is_listed(COMMAND_KEYS, key))
            .collect();
        entries.sort_by_key(|(key, _)| (key != "entrypoint", key == "args"));
        let mut words = Vec::new();
        for (key, value) in entries {
            let items = tree.get_items(value).iter().filter_map(|&item| tree.get_text(item));
            // The items of a `script` are lines, and those of the other keys are words.
            let (lines, arguments): (Vec<_>, Vec<_>) = items.partition(|_| key == "script");
            words.extend(arguments);
            let script =
                tree.get_text(value).into_iter().chain(lines).reduce(|mut script, line| {
                    script.push_str("\n");
                    script.push(&line);
                    script
                });
            // Compose passes `$$` to the shell as `$`.
            if let Some(script) = script.filter(|script| keys::contains_pattern(script)) {
                Shell::read(self.reader, &script.replace_all("$$", "$"));
            }
        }
        if !words.is_empty() {
            let mut shell = Shell::new(self.reader);
            shell.run_program(words.into_iter());
            shell.finish();
        }
        for job in self.reader.jobs[first_job..].iter_mut().filter(|it| !it.settings.is_empty()) {
            job.settings.splice(..0, cluster.iter().cloned());
            job.is_self_contained |= !cluster.is_empty();
        }
    }

    /// Reads a resource of the Kubeflow or the Apache Spark operator.
    fn read_spark_application(&mut self, resource: NodeId) {
        let tree = self.tree;
        let (Some(spec), Some(kind)) =
            (tree.find_value(resource, "spec"), tree.find_entry(resource, "kind"))
        else {
            return;
        };
        let spec = tree.find_value(spec, "template").unwrap_or(spec);
        let read_field = |owner, field, key: &str| {
            self.create_setting(key, tree.find_entry(owner, field)?, Layer::Argument)
        };
        let is_python =
            tree.find_value(spec, "type").is_some_and(|it| tree.get_str(it) == "Python");
        let implied = [
            (keys::SPARK_MASTER, "k8s"),
            (keys::DEPLOY_MODE, "cluster"),
            (keys::IS_PYTHON, &is_python.to_string()),
        ];
        let mut settings = Vec::from_iter(implied.into_iter().filter_map(|(key, value)| {
            Some(Setting {
                value: value.into(),
                ..self.create_setting(key, kind, Layer::Argument)?
            })
        }));
        // The operator passes the settings in this order, and the last one takes effect.
        settings.extend(read_field(spec, "mode", keys::DEPLOY_MODE));
        settings.extend(read_field(spec, "memoryOverheadFactor", keys::KUBERNETES_OVERHEAD_FACTOR));
        settings.extend(
            tree.find_value(spec, "sparkConf")
                .into_iter()
                .flat_map(|it| self.read_properties(it, Layer::Argument)),
        );
        for role in [Role::Driver, Role::Executor] {
            let Some(pod) = tree.find_value(spec, role.name()) else { continue };
            settings.extend(read_field(pod, "memory", role.memory_key()));
            settings.extend(read_field(
                pod,
                "memoryOverhead",
                &format!("{}Overhead", role.memory_key()),
            ));
            settings.extend(read_field(pod, "javaOptions", role.java_options_key()));
        }
        let name = tree.find_value(resource, "metadata").and_then(|it| tree.find_value(it, "name"));
        let name = name.map(|name| tree.get_str(name)).filter(|name| !name.contains(UNKNOWN));
        let job = CodeJob::new(name.unwrap_or("SparkApplication"), settings);
        self.reader.jobs.push(CodeJob { is_self_contained: true, ..job });
    }
}
