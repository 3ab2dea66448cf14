//! The memory lints and `cargo lineage memory`.

mod documents;
mod languages;
mod rules;
mod scripts;
#[path = "../support/mod.rs"]
mod support;

use support::Project;

const HEAP: &str = "error heap-exceeds-container";
const MAXIMUM: &str = "error container-exceeds-maximum";
const SHUFFLE: &str = "error shuffle-buffer-overcommit";
const SORT: &str = "error sort-buffer-exceeds-heap";
const INVALID: &str = "error invalid-memory-setting";
const LOW: &str = "warning low-memory-headroom";
const IGNORED: &str = "warning invalid-memory-setting";
const ASSUMED_HEAP: &str = "warning heap-exceeds-container";
const ASSUMED_MAXIMUM: &str = "warning container-exceeds-maximum";
const UNCHECKED: &str = "error unchecked-code";

const MAP: &str = "mapreduce.map.memory.mb";
const MAP_OPTS: &str = "mapreduce.map.java.opts";
const REDUCE: &str = "mapreduce.reduce.memory.mb";
const REDUCE_OPTS: &str = "mapreduce.reduce.java.opts";
const BUFFER: &str = "mapreduce.reduce.shuffle.input.buffer.percent";
const OUTPUT: &str = "mapreduce.reduce.shuffle.memory.limit.percent";
const COPIES: &str = "mapreduce.reduce.shuffle.parallelcopies";
const RATIO: &str = "mapreduce.job.heap.memory-mb.ratio";
const YARN_MINIMUM: &str = "yarn.scheduler.minimum-allocation-mb";
const YARN_MAXIMUM: &str = "yarn.scheduler.maximum-allocation-mb";
const YARN: (&str, &str) = ("mapreduce.framework.name", "yarn");

type Settings<'a> = &'a [(&'a str, &'a str)];

fn format_properties(settings: Settings) -> String {
    let property = |(key, value): &(&str, &str)| {
        format!("  <property>\n    <name>{key}</name>\n    <value>{value}</value>\n  </property>\n")
    };
    settings.iter().map(property).collect()
}

fn format_document(body: &str) -> String {
    format!(
        "<configuration xmlns:xi=\"http://www.w3.org/2001/XInclude\">\n{body}</configuration>\n"
    )
}

fn format_xml(settings: Settings) -> String {
    format_document(&format_properties(settings))
}

fn create_project(name: &str, text: &str) -> Project {
    Project::new(&[(name, text)])
}

/// Adds the framework name to `settings`, unless they have one.
fn format_mapred_site(settings: Settings) -> String {
    let framework = settings.iter().all(|(key, _)| *key != YARN.0).then_some(YARN);
    format_xml(&[settings, framework.as_slice()].concat())
}

fn create_mapred_site(settings: Settings) -> Project {
    create_project("mapred-site.xml", &format_mapred_site(settings))
}

/// Creates a project for Spark on YARN, with a maximum allocation of 8192 MB.
fn create_spark_defaults(lines: &str) -> Project {
    create_project("spark-defaults.conf", &format!("spark.master yarn\n{lines}\n"))
        .with_yarn_site(&[(YARN_MAXIMUM, "8192")])
}

/// Creates a program from `items` and the body of `main`. `$MB` and `$OPTS` expand to the map
/// task's keys.
fn create_program(items: &str, main: &str) -> Project {
    let expand_keys = |text: &str| {
        text.replace("$MB", &format!("{MAP:?}")).replace("$OPTS", &format!("{MAP_OPTS:?}"))
    };
    Project::pasted(&expand_keys(&format!("{items}\nfn main() {{\n{main}\n}}\n")))
}

trait MemoryProject: Sized {
    fn with_file(self, path: &str, text: &str) -> Self;
    /// Asserts that the findings are `expected_lints`, and that their text contains all `phrases`.
    fn assert_findings(&self, expected_lints: &[&str], phrases: &[&str]);
    /// Asserts that there are no findings, and that the budget contains all `phrases`.
    fn assert_clean(&self, phrases: &[&str]);

    fn with_yarn_site(self, settings: Settings) -> Self {
        self.with_file("yarn-site.xml", &format_xml(settings))
    }

    /// Adds a manifest with `line` in its `memory` table.
    fn with_manifest(self, line: &str) -> Self {
        let package = "[package]\nname = \"job\"\nversion = \"0.1.0\"\n";
        let manifest = format!("{package}[package.metadata.lineage.memory]\n{line}\n");
        self.with_file("Cargo.toml", &manifest).with_file("src/lib.rs", "")
    }
}

#[track_caller]
fn assert_contains(text: &str, phrases: &[&str]) {
    let normalized = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(normalized.contains(phrase), "expected `{phrase}` in:\n{text}");
    }
}

impl MemoryProject for Project {
    fn with_file(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        self
    }

    #[track_caller]
    fn assert_findings(&self, expected_lints: &[&str], phrases: &[&str]) {
        let findings = self.findings(&[]);
        let text: String = findings.iter().map(|it| it["rendered"].as_str().unwrap()).collect();
        let actual_lints: Vec<_> = findings.iter().map(support::level_and_lint).collect();
        assert_eq!(actual_lints, expected_lints, "{text}{}", self.run(&["memory"]).stdout);
        assert_contains(&text, phrases);
    }

    #[track_caller]
    fn assert_clean(&self, phrases: &[&str]) {
        self.assert_findings(&[], &[]);
        assert_contains(&self.run(&["memory"]).stdout, phrases);
    }
}

mod arithmetic {
    use super::*;

    #[test]
    fn reports_heap_as_large_as_container() {
        create_mapred_site(&[(MAP, "1024"), (MAP_OPTS, "-Xmx1024m")])
            .assert_findings(&[HEAP], &["1024 − 1024", "-Xmx819m", "Parquet"]);
        create_mapred_site(&[(MAP, "2048"), (MAP_OPTS, "-Xmx1g -Xmx3g")])
            .assert_findings(&[HEAP], &["3072 MB"]);
        create_mapred_site(&[("yarn.app.mapreduce.am.resource.mb", "1024")])
            .assert_findings(&[HEAP], &["assumed defaults", "-Xmx1024m"]);
        create_mapred_site(&[
            (MAP, "1024"),
            (MAP_OPTS, "-Xmx1g"),
            ("mapreduce.framework.name", "local"),
        ])
        .assert_clean(&[]);
    }

    #[test]
    fn derives_unset_sizes_only_on_hadoop_3() {
        create_mapred_site(&[(MAP, "2048")]).assert_clean(&["heap 1639 MB", "heap 820 MB"]);
        create_mapred_site(&[(MAP, "1000")]).assert_clean(&["heap 800 MB"]);
        let heap_only = create_mapred_site(&[(MAP_OPTS, "-Xmx2g")]);
        heap_only.assert_clean(&["request 2560 MB", "container 3072 MB"]);
        heap_only
            .with_manifest("hadoop = 2")
            .assert_findings(&[HEAP], &["2048 MB is larger than its container of 1024"]);
        create_mapred_site(&[(MAP, "-1"), (MAP_OPTS, "-Xmx2g")]).assert_clean(&["request 2560 MB"]);
        assert_eq!(create_mapred_site(&[]).with_manifest("hadoop = 4").run(&[]).status, Some(2));
    }

    #[test]
    fn models_limits_of_hadoop_xmx_parser() {
        create_mapred_site(&[(MAP_OPTS, "\n -Xmx2g\n")])
            .assert_findings(&[HEAP], &["parser ignores"]);
        create_mapred_site(&[(MAP_OPTS, "-Xmx1t")])
            .assert_findings(&[HEAP], &["container of 1024"]);
        create_mapred_site(&[(MAP, "2048"), (MAP_OPTS, "-XX:MaxHeapSize=4g")])
            .assert_clean(&["heap 1639 MB"]);
        create_mapred_site(&[(MAP, "2048"), (MAP_OPTS, "-Xmx1g -XX:MaxHeapSize=4g")])
            .assert_findings(&[HEAP], &["4096"]);
        create_mapred_site(&[(MAP, "4096"), ("mapreduce.map.resource.memory", "3Gi")])
            .assert_findings(&[HEAP], &["3277", "3072"]);
    }

    #[test]
    fn validates_heap_ratio() {
        create_mapred_site(&[(MAP, "2048"), (REDUCE, "4096"), (RATIO, "1.0")])
            .assert_findings(&[HEAP], &["the reduce heap"]);
        create_mapred_site(&[(RATIO, "80")]).assert_findings(&[LOW], &["`0.8`"]);
        create_mapred_site(&[(RATIO, "0")]).assert_findings(&[INVALID], &[]);
    }

    #[test]
    fn rounds_request_to_allocation_increment() {
        let job = || create_mapred_site(&[(MAP, "1536"), (MAP_OPTS, "-Xmx1536m")]);
        job().assert_findings(&[LOW], &["fits only if", "2048"]);
        job()
            .with_yarn_site(&[(YARN_MINIMUM, "512")])
            .assert_findings(&[HEAP], &["container of 1536", "yarn-site.xml"]);
        job().with_yarn_site(&[(YARN_MINIMUM, "1024")]).assert_clean(&["container 2048 MB"]);
        let fair = ("yarn.resourcemanager.scheduler.class", "a.fair.FairScheduler");
        job()
            .with_yarn_site(&[fair, ("yarn.scheduler.increment-allocation-mb", "256")])
            .assert_findings(&[HEAP], &[]);
    }

    #[test]
    fn disables_rounding_for_minimum_of_0() {
        let job = |heap| {
            create_mapred_site(&[(MAP, "1500"), (MAP_OPTS, heap)])
                .with_yarn_site(&[(YARN_MINIMUM, "0")])
        };
        job("-Xmx4g").assert_findings(&[HEAP], &["container of 1500"]);
        job("-Xmx1g").assert_clean(&["container 1500 MB"]);
    }

    #[test]
    fn inherits_workspace_settings() {
        let job = |own: &str| {
            let shared = "[workspace]\nmembers = ['a']\n[workspace.metadata.lineage.memory]";
            let package = "[package]\nname = 'a'\n[package.metadata.lineage.memory]";
            create_project("Cargo.toml", &format!("{shared}\nhadoop = 2"))
                .with_file("a/Cargo.toml", &format!("{package}\n{own}"))
                .with_file("a/src/lib.rs", "")
                .with_file("a/mapred-site.xml", &format_mapred_site(&[(MAP_OPTS, "-Xmx2g")]))
        };
        job("strict-shuffle = false").assert_findings(&[HEAP], &[]);
        job("hadoop = 3").assert_clean(&[]);
    }

    #[test]
    fn reports_low_headroom() {
        create_mapred_site(&[(REDUCE, "4096"), (REDUCE_OPTS, "-Xmx3900m")])
            .assert_findings(&[LOW], &["196 MB", "390 MB"]);
    }

    #[test]
    fn replaces_child_options_with_task_options() {
        let old = [("mapred.child.java.opts", "-Xmx2048m"), ("mapred.job.map.memory.mb", "1024")];
        create_mapred_site(&old).assert_findings(&[HEAP], &["the map heap"]);
        create_mapred_site(&[old[0], old[1], (MAP_OPTS, "-verbose:gc")])
            .assert_clean(&["heap 820 MB"]);
    }

    #[test]
    fn checks_maximum_allocation() {
        let job = || create_mapred_site(&[(REDUCE_OPTS, "-Xmx7g")]);
        job().with_yarn_site(&[(YARN_MAXIMUM, "8192")]).assert_findings(&[MAXIMUM], &["8960"]);
        job().with_yarn_site(&[]).assert_findings(&[MAXIMUM], &["maximum-allocation-mb = 8192"]);
        job().assert_clean(&[]);
        let queue =
            format_xml(&[("yarn.scheduler.capacity.root.big.maximum-allocation-mb", "16384")]);
        job().with_yarn_site(&[]).with_file("capacity-scheduler.xml", &queue).assert_clean(&[]);
        let node = ("yarn.nodemanager.resource.memory-mb", "8192");
        job()
            .with_yarn_site(&[(YARN_MAXIMUM, "16384"), node])
            .assert_findings(&[LOW], &["NodeManager memory"]);
        create_mapred_site(&[(MAP, "9216"), (MAP_OPTS, "-Xmx9g")])
            .with_yarn_site(&[])
            .assert_findings(&[MAXIMUM], &[]);
    }

    #[test]
    fn computes_spark_request() {
        create_spark_defaults("spark.executor.memory 8g")
            .assert_findings(&[MAXIMUM], &["9011", "819", "7448m"]);
        create_spark_defaults("spark.executor.memory 7448m").assert_clean(&["container 8192 MB"]);
        create_spark_defaults("spark.executor.memory 7449m").assert_findings(&[MAXIMUM], &["8193"]);
        let off_heap = "spark.executor.memory 6g\nspark.memory.offHeap.size 2g";
        create_spark_defaults(off_heap).assert_clean(&["request 6758 MB"]);
        create_spark_defaults(&format!("{off_heap}\nspark.memory.offHeap.enabled true"))
            .assert_findings(&[MAXIMUM], &["8806"]);
        create_spark_defaults("spark.executor.memory 6g\nspark.yarn.executor.memoryOverhead 3072")
            .assert_findings(&[MAXIMUM], &["9216"]);
        create_spark_defaults("spark.executor.memory 9g\nspark.master k8s://cluster")
            .assert_clean(&[]);
        create_spark_defaults("spark.driver.memory 8g").assert_clean(&[]);
        create_spark_defaults("spark.driver.memory 8g\nspark.submit.deployMode cluster")
            .assert_findings(&[MAXIMUM], &["driver"]);
    }

    #[test]
    fn suggests_request_within_maximum() {
        let off_heap =
            |size| format!("spark.memory.offHeap.enabled true\nspark.memory.offHeap.size {size}");
        for (rest, overhead, heap) in [
            (off_heap("2g"), "558m", "5586m"),
            ("spark.executor.memoryOverhead 3g".into(), "2048m", "6144m"),
        ] {
            let help = format!("Overhead` to {overhead} and `spark.executor.memory` to {heap}");
            create_spark_defaults(&format!("spark.executor.memory 6g\n{rest}"))
                .assert_findings(&[MAXIMUM], &[&help]);
            create_spark_defaults(&format!(
                "{rest}\nspark.executor.memory {heap}\nspark.executor.memoryOverhead {overhead}"
            ))
            .assert_clean(&["container 8192 MB"]);
        }
        create_spark_defaults(&off_heap("8g"))
            .assert_findings(&[MAXIMUM], &["reduce the 8192 MB of off-heap"]);
        create_mapred_site(&[("mapreduce.map.resource.memory-mb", "9000")])
            .with_yarn_site(&[])
            .assert_findings(&[MAXIMUM], &["set `mapreduce.map.resource.memory-mb` to 8192"]);
    }

    #[test]
    fn reports_default_shuffle_only_in_strict_mode() {
        let job = create_mapred_site(&[(REDUCE, "5120"), (REDUCE_OPTS, "-Xmx3500m")]);
        job.assert_clean(&["shuffle 3062.5 MB", "87.5%", "headroom 1620 MB"]);
        job.with_manifest("strict-shuffle = true")
            .assert_findings(&[LOW], &["2450 MB", "612.5 MB", "3062.5 MB", "disk"]);
    }

    #[test]
    fn computes_shuffle_peak() {
        create_mapred_site(&[(BUFFER, "0.9"), (OUTPUT, "0.2"), (COPIES, "5")])
            .assert_findings(&[SHUFFLE], &["108%"]);
        create_mapred_site(&[(BUFFER, "0.5"), (COPIES, "20")]).assert_clean(&["62.5%"]);
        create_mapred_site(&[(BUFFER, "0.75")]).assert_findings(&[LOW], &["93.75%"]);
        create_mapred_site(&[(BUFFER, "0.8")]).assert_findings(&[SHUFFLE], &["100%"]);
        let large =
            create_mapred_site(&[(BUFFER, "0.8"), (REDUCE, "20480"), (REDUCE_OPTS, "-Xmx16g")]);
        large.assert_findings(&[LOW], &["92.5%", "2048 MB"]);
        large.with_manifest("hadoop = 2").assert_findings(&[SHUFFLE], &[]);
        create_mapred_site(&[("mapreduce.reduce.memory.totalbytes", "2147483648")])
            .assert_findings(&[SHUFFLE], &["1792 MB"]);
    }

    #[test]
    fn validates_merge_threshold() {
        create_mapred_site(&[("mapred.job.shuffle.merge.percent", "0.2")])
            .assert_findings(&[INVALID], &["0.25"]);
        create_mapred_site(&[("mapreduce.reduce.shuffle.merge.percent", "66")])
            .assert_findings(&[LOW], &["`0.66`"]);
        create_mapred_site(&[(OUTPUT, "0.7"), (REDUCE_OPTS, "-Xmx16g")])
            .assert_clean(&["one map output of 2048"]);
    }

    #[test]
    fn checks_sort_buffer() {
        for (mb, lints) in
            [("512", &[][..]), ("800", &[LOW]), ("1024", &[SORT]), ("2048", &[INVALID])]
        {
            create_mapred_site(&[(MAP_OPTS, "-Xmx1024m"), ("io.sort.mb", mb)])
                .assert_findings(lints, &[]);
        }
        create_mapred_site(&[("io.sort.mb", "1024"), ("mapreduce.job.reduces", "0")])
            .assert_clean(&[]);
    }

    #[test]
    fn reports_invalid_hadoop_and_jvm_values() {
        for (key, value, help) in [
            (MAP, "2g", "`2048`"),
            (MAP, "1,024", "`1024`"),
            (MAP_OPTS, "-Xmx1.5g", "`-Xmx1536m`"),
            (MAP_OPTS, "-Xmx2048", "`-Xmx2048m`"),
            (MAP_OPTS, "-Xmx 2g", "`-Xmx2048m`"),
            (MAP_OPTS, "-Xms2g -Xmx1g", "`-Xms1024m`"),
            (BUFFER, "70", "`0.7`"),
            (BUFFER, "70%", "`0.7`"),
        ] {
            create_mapred_site(&[(key, value)]).assert_findings(&[INVALID], &[help]);
        }
        create_mapred_site(&[(MAP, "0x800"), (BUFFER, ".7f")]).assert_clean(&["container 2048 MB"]);
        create_mapred_site(&[(MAP, "1024"), (MAP_OPTS, "-Xmx${heap}m")])
            .assert_clean(&["heap unknown"]);
    }

    #[test]
    fn reports_invalid_spark_values() {
        for line in [
            "spark.executor.extraJavaOptions -Xmx4g",
            "spark.executor.memory 4096",
            "spark.executor.memory 1.5g",
            "spark.executor.memory 4g # was 2g",
            "spark.executor.memory \"4g\"",
            "spark.driver.memory 4gb",
            "spark.memory.offHeap.enabled true",
        ] {
            create_spark_defaults(line).assert_findings(&[INVALID], &[]);
        }
        create_spark_defaults(
            "spark.executor.extraJavaOptions -Xss16m\nspark.executor.memoryOverhead 4096",
        )
        .assert_clean(&["5120 MB"]);
        create_spark_defaults("spark.executor.memory: 4\\\n  GiB").assert_clean(&["heap 4096 MB"]);
    }
}

mod files {
    use super::*;

    const TOO_LARGE: Settings = &[(MAP, "2048"), (MAP_OPTS, "-Xmx2g")];

    #[test]
    fn ignores_encoding_line_endings_and_whitespace() {
        let text = |encoding: &str| {
            format!(
                "<?xml version='1.0' encoding='{encoding}'?>\n<!-- é -->\n{}",
                format_mapred_site(TOO_LARGE)
            )
        };
        let encode_utf16 =
            |text: String, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let encodings: [Vec<u8>; 6] = [
            text("UTF-8").replace('\n', "\r\n").into(),
            format!("\u{feff}{}", text("UTF-8")).into(),
            text("ISO-8859-1").chars().map(|character| character as u8).collect(),
            encode_utf16(format!("\u{feff}{}", text("UTF-16")), u16::to_le_bytes),
            encode_utf16(text("UTF-16BE"), u16::to_be_bytes),
            text("UTF-8").replace("<name>", "<name>\t ").replace("</value>", " </value>").into(),
        ];
        for bytes in encodings {
            let project = Project::new(&[]);
            project.write("mapred-site.xml", bytes);
            project.assert_findings(&[HEAP], &["mapred-site.xml:10:5"]);
        }
        create_project(
            "job.properties",
            &format!("\u{feff}{MAP}=2048\r\n\t{MAP_OPTS} : -Xmx2g \r\n"),
        )
        .assert_findings(&[HEAP], &["job.properties:2:2"]);
    }

    #[test]
    fn overrides_entries_unless_final() {
        let job = |flag: &str| {
            let first =
                format!("<property name='mapred.job.map.memory.mb' value='1024' final='{flag}'/>");
            create_mapred_site(&[]).with_file(
                "mapred-site.xml",
                &format_document(
                    &(first + &format_properties(&[(MAP, "4096"), (MAP, ""), TOO_LARGE[1], YARN])),
                ),
            )
        };
        job("true").assert_findings(&[HEAP], &[]);
        job("TRUE").assert_clean(&["container 4096 MB"]);
    }

    #[test]
    fn expands_variables() {
        let job =
            create_mapred_site(&[(MAP, "${size}"), (MAP_OPTS, "-Xmx${size}m -Dlog=${log.dir}")]);
        job.with_file("core-site.xml", &format_xml(&[("size", "2<!-- -->0<![CDATA[48]]>")]))
            .assert_findings(&[HEAP], &["core-site.xml"]);
        create_mapred_site(&[(MAP, "${a}"), ("a", "${b}"), ("b", "${a}")])
            .assert_findings(&[INVALID], &["substitutions"]);
    }

    #[test]
    fn skips_only_checks_that_depend_on_placeholder() {
        for unknown in
            ["{{ mb }}", "${env.MB:-1024}", "@map.mb@", "$MB", "MAP_MB", "__MB__", "%(mb)s"]
        {
            create_mapred_site(&[(MAP, unknown), TOO_LARGE[1], (BUFFER, "0.9")])
                .assert_findings(&[SHUFFLE], &[]);
        }
        create_mapred_site(&[
            TOO_LARGE[0],
            (MAP_OPTS, "-Xmx2g -XX:OnError='kill %p' -Dzone={{ zone }}"),
        ])
        .assert_findings(&[HEAP], &[]);
        let branch = format!(
            "{}{{% if big %}}{}{{% endif %}}",
            format_properties(TOO_LARGE),
            format_properties(&[(MAP, "1024")])
        );
        create_project("mapred-site.xml.j2", &format_document(&branch))
            .assert_clean(&["container unknown"]);
    }

    #[test]
    fn finds_end_of_template_block() {
        let bad = "spark.executor.memory=1.5g";
        let template = |text: String| create_project("spark-defaults.conf.tpl", &text);
        for (open, close) in [
            ("{{#if ha}}", "{{/if}}"),
            ("{{~#each hosts}}", "{{~/each}}"),
            ("{{^small}}", "{{/small}}"),
            ("{{- if .ha }}\n{{/* why */}}", "{{ end }}"),
            ("{% if ha %}\nspark.app.name={{ end_date }}", "{% endif %}"),
            ("<% if ha %>", "<% end %>"),
        ] {
            template(format!("{open}\n{bad}\n{close}\n")).assert_findings(&[], &[]);
            template(format!("{open}\n{close}\n{bad}\n")).assert_findings(&[INVALID], &[]);
        }
        template(format!("spark.app.name={{{{ range_name }}}}\n{bad}\n"))
            .assert_findings(&[INVALID], &[]);
    }

    #[test]
    fn resolves_includes() {
        let create_with_include = |tag: &str| {
            create_project(
                "conf/mapred-site.xml",
                &format_document(&format!("{tag}{}", format_properties(&[TOO_LARGE[1], YARN]))),
            )
        };
        let sizes = format_xml(&TOO_LARGE[..1]);
        let project = create_with_include("<xi:include href='../parts/sizes.xml'/>")
            .with_file("parts/sizes.xml", &sizes);
        project.assert_findings(&[HEAP], &["sizes.xml"]);
        assert_eq!(project.lints(&["conf"]), [""; 0], "the include is outside the checked tree");
        create_with_include(&format!(
            "<xi:include href='no.xml'><xi:fallback>{sizes}</xi:fallback></xi:include>"
        ))
        .assert_findings(&[HEAP], &[]);
        create_with_include("<xi:include href='no.xml'/>")
            .assert_findings(&[UNCHECKED], &["no.xml"]);
        create_with_include("<xi:include href='mapred-site.xml'/>")
            .assert_findings(&[UNCHECKED], &["includes itself"]);
    }

    #[test]
    fn expands_entities_within_limit() {
        let create_variant = |entities: &str, value: &str| {
            create_project(
                "mapred-site.xml",
                &format!(
                    "<!DOCTYPE configuration [{entities}]>{}",
                    format_mapred_site(&[(MAP, value), TOO_LARGE[1]])
                ),
            )
        };
        create_variant("<!ENTITY mb '2048'>", "&mb;").assert_findings(&[HEAP], &[]);
        create_variant("<!ENTITY mb SYSTEM 'size.txt'>", "&mb;")
            .with_file("size.txt", "2048")
            .assert_clean(&["container unknown"]);
        let nested: String = (1..10)
            .map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)))
            .collect();
        create_variant(&format!("<!ENTITY e0 '1'>{nested}"), "&e9;")
            .assert_findings(&[UNCHECKED], &[]);
        create_variant(&format!("<!ENTITY e '{}'>", "1".repeat(50_000)), &"&e;".repeat(50_000))
            .assert_findings(&[UNCHECKED], &["entities"]);
    }

    #[test]
    fn reports_malformed_xml_only_in_job_files() {
        create_project("mapred-site.xml", "<configuration><property>")
            .assert_findings(&[UNCHECKED], &["XML"]);
        create_mapred_site(&[])
            .with_file("pom.xml", &format!("<project>{}</project>", format_xml(TOO_LARGE)))
            .with_file("logback.xml", "<configuration><broken")
            .with_file("application.conf", "spark.executor.memory = \"4g\"")
            .with_file("tests/job.xml", &format_xml(TOO_LARGE))
            .assert_clean(&[]);
    }

    #[test]
    fn separates_clusters() {
        let (large, small) =
            (format_mapred_site(&[(MAP, "12288")]), format_xml(&[(YARN_MAXIMUM, "4096")]));
        create_project("prod/mapred-site.xml", &large)
            .with_file("dev/yarn-site.xml", &small)
            .assert_clean(&[]);
        create_project("prod/mapred-site.xml", &large)
            .with_file("prod/yarn-site.xml", &small)
            .assert_findings(&[MAXIMUM], &[]);
        create_project("small.xml", &format_xml(&TOO_LARGE[..1]))
            .with_file("large.xml", &format_xml(&TOO_LARGE[1..]))
            .assert_clean(&[]);
        create_project(
            "spark/conf/spark-defaults.conf",
            "spark.master yarn\nspark.executor.memory 4g",
        )
        .with_file("hadoop/etc/hadoop/yarn-site.xml", &small)
        .assert_findings(&[MAXIMUM], &[]);
    }

    #[test]
    fn reads_siblings_of_named_file() {
        let project = create_mapred_site(&[(MAP, "12288")])
            .with_yarn_site(&[(YARN_MAXIMUM, "4096")])
            .with_file("other.xml", &format_xml(&[(REDUCE, "2g")]));
        assert_eq!(project.lints(&["yarn-site.xml"]), [MAXIMUM]);
        assert_eq!(project.lints(&["mapred-site.xml"]), [MAXIMUM]);
        let project = create_program("", "conf.set($OPTS, \"-Xmx2g\");")
            .with_file("conf/mapred-site.xml", &format_mapred_site(&TOO_LARGE[..1]));
        assert_eq!(project.lints(&["main.rs"]), [HEAP]);
    }

    #[test]
    fn skips_build_output_and_hidden_files_for_named_file() {
        let small = format_xml(&[(YARN_MAXIMUM, "4096")]);
        for (path, lints) in [
            ("conf/yarn-site.xml", &[MAXIMUM][..]),
            ("target/conf/yarn-site.xml", &[]),
            (".old/yarn-site.xml", &[]),
        ] {
            let project = create_project(path, &small)
                .with_manifest("")
                .with_file("src/lib.rs", &format!("fn f() {{ conf.set({MAP:?}, 8192); }}"));
            assert_eq!(project.lints(&[]), lints);
            assert_eq!(project.lints(&["src/lib.rs"]), lints);
        }
    }

    #[test]
    fn lists_only_jobs_of_named_directory() {
        let project = create_project("deploy/mapred-site.xml", &format_xml(&[(MAP, "4096")]))
            .with_manifest("")
            .with_file("src/lib.rs", &format!("fn nightly() {{ conf.set({REDUCE:?}, 8192); }}"));
        let lists_nightly_job = |path| project.run(&["memory", path]).stdout.contains("nightly");
        assert_contains(&project.run(&["memory", "deploy"]).stdout, &["container 4096 MB"]);
        assert!(!lists_nightly_job("deploy"));
        assert!(
            lists_nightly_job("src")
                && lists_nightly_job(".")
                && lists_nightly_job("deploy/mapred-site.xml")
        );
    }
}

mod rust {
    use super::*;

    /// Asserts `heap-exceeds-container` if `$H` is replaced by 2048, and no finding if it is
    /// replaced by 1600.
    #[track_caller]
    fn assert_heap_checked(items: &str, main: &str) {
        let create_variant =
            |heap| create_program(&items.replace("$H", heap), &main.replace("$H", heap));
        create_variant("2048").assert_findings(&[HEAP], &["container of 2048"]);
        create_variant("1600").assert_clean(&["heap 1600 MB"]);
    }

    #[test]
    fn reads_setter_calls() {
        assert_heap_checked(
            "",
            r#"let mut c = Conf::new(); c.set($MB, "2048"); c.set($OPTS, "-Xmx$Hm");"#,
        );
        assert_heap_checked(
            "",
            r#"Job::builder().config($MB, 2048).name("x").config($OPTS, "-Xmx$Hm").run()?;"#,
        );
        assert_heap_checked(
            "",
            r#"let mut b = new(); b = b.option($MB, 2 << 10); b = b.option($OPTS, "-Xmx$Hm");"#,
        );
        assert_heap_checked(
            "",
            r#"let mut c = load(); set(&mut c, $MB, "2048"); set(&mut c, $OPTS, "-Xmx$Hm");"#,
        );
        assert_heap_checked(
            r#"impl Job { fn size(&mut self) { self.conf.set_int($MB, 2048); self.conf.set($OPTS, "-Xmx$Hm"); } }"#,
            "",
        );
        assert_heap_checked(
            "",
            r#"let mut c = new(); c.set($MB, "1024"); c.set($OPTS, "-Xmx$Hm"); c.set($MB, "2048");"#,
        );
    }

    #[test]
    fn evaluates_constants_and_format_strings() {
        let items = "mod keys { pub const MB: &str = $MB; } const HEAP: u32 = $H; struct S; impl S { const MB: u64 = 2 * 1024; }";
        for options in [
            r#"format!("-Xmx{}m", HEAP)"#,
            r#"&format!("-Xmx{HEAP}m")"#,
            r#"format!("-Xmx{heap}m -Dx={}", run_time())"#,
            r#"format!("-Xmx{mb}{0}", "m", mb = (heap as f64 * 1.0) as u32)"#,
            r#"concat!("-Xmx", $H, "m")"#,
            r#""-Xmx".to_string() + &heap.to_string() + "m""#,
            r#"["-server", "-Xmx$Hm"].join(" ")"#,
        ] {
            assert_heap_checked(
                items,
                &format!(
                    "let heap = HEAP; let mut c = new(); c.set(keys::MB, S::MB.to_string()); c.set($OPTS, {options});"
                ),
            );
        }
    }

    #[test]
    fn reads_maps_and_tables() {
        create_program("", r#"let m = [($MB, "8 GB")];"#).assert_findings(&[INVALID], &["`8192`"]);
        let table = r#"const TABLE: &[(&str, &str)] = &[($MB, "2048"), ($OPTS, "-Xmx$Hm")];"#;
        assert_heap_checked(table, "");
        assert_heap_checked(table, "let mut c = new(); for (k, v) in TABLE { c.set(k, v); }");
        assert_heap_checked(table, "TABLE.iter().fold(new(), |b, (k, v)| b.config(*k, *v)).run();");
        assert_heap_checked(
            table,
            r#"Command::new("hadoop").args(TABLE.iter().map(|(k, v)| format!("-D{k}={v}"))).status();"#,
        );
        assert_heap_checked(
            "",
            r#"let mut m = HashMap::from([($MB, "2048")]); m.insert($OPTS.into(), "-Xmx$Hm".into());"#,
        );
        assert_heap_checked("", r#"let m = hashmap! { $MB => "2048", $OPTS => "-Xmx$Hm" };"#);
        assert_heap_checked(
            "",
            r#"let m = vec![P { name: $MB, value: "2048" }, P::new($OPTS, "-Xmx$Hm")];"#,
        );
    }

    #[test]
    fn parses_command_lines() {
        assert_heap_checked(
            "",
            &format!(
                r#"Command::new("hadoop").arg("-D{MAP}=2048").args(["-D", "{MAP_OPTS}=-server -Xmx$Hm"]).status();"#
            ),
        );
        assert_heap_checked(
            "",
            &format!(
                r#"let mut a = vec!["-D{MAP}=2048".to_string()]; a.push(format!("-D{{}}=-Xmx$Hm", $OPTS)); run(&a);"#
            ),
        );
        assert_heap_checked(
            "",
            &format!(
                r#"Command::new("sh").args(["-c", "hadoop jar a.jar -D {MAP}=2048 -D{MAP_OPTS}='-Xmx$Hm -server'"]);"#
            ),
        );
        let submit = |memory: &str| {
            create_program(
                "",
                &format!(r#"Command::new("spark-submit").args(["--master", "yarn", {memory}]);"#),
            )
            .with_yarn_site(&[])
        };
        submit(r#""--conf", "spark.executor.memory=8g""#).assert_findings(&[MAXIMUM], &["9011"]);
        submit(r#""--executor-memory", "8g""#).assert_findings(&[MAXIMUM], &["9011"]);
        submit(r#""--executor-memory", &memory"#).assert_clean(&["heap unknown"]);
        submit(r#""--executor-memory=7500m""#)
            .assert_findings(&["warning container-exceeds-maximum"], &["not available"]);
    }

    #[test]
    fn inlines_helper_functions() {
        let size = r#"fn size(c: &mut Conf, mb: u32, heap: u32) { c.set($MB, mb); c.set($OPTS, xmx(heap)); }
            fn xmx(mb: u32) -> String { format!("-Xmx{mb}m") }"#;
        assert_heap_checked(
            size,
            "let (mut a, mut b) = (new(), new()); size(&mut a, 2048, $H); size(&mut b, 8192, 6000);",
        );
        let base = r#"fn base() -> Result<Conf> { let mut c = Conf::new(); c.set($MB, "1024"); c.set($OPTS, "-Xmx$Hm"); Ok(c) }"#;
        assert_heap_checked(base, r#"let mut c = base()?; c.set($MB, "2048");"#);
        let typed = r#"#[derive(Default)] struct Job { entries: Map, heap: u32 }
            impl Job {
                fn set(mut self, k: &str, v: impl ToString) -> Self { self.entries.insert(k.into(), v.to_string()); self }
                fn heap(mut self, mb: u32) -> Self { self.heap = mb; self }
                fn run(self) { let heap = self.heap; self.set($OPTS, format!("-Xmx{heap}m")); }
            }"#;
        assert_heap_checked(typed, "Job::default().heap($H).set($MB, 2048).run();");
    }

    #[test]
    fn follows_long_call_chains() {
        let forward =
            |index| format!("fn size{}(c: &mut Conf, mb: u32) {{ size{index}(c, mb) }}", index + 1);
        let setter = r#"fn size0(c: &mut Conf, mb: u32) { c.set($MB, 2048); c.set($OPTS, format!("-Xmx{mb}m")); }"#;
        assert_heap_checked(
            &(String::from_iter((0..20).map(forward)) + setter),
            "size20(&mut new(), $H);",
        );
        create_program("", "let f = |g| g(g); f(f); new().set($MB, 2048);").assert_clean(&[]);
    }

    #[test]
    fn separates_jobs() {
        let (small, large) = (r#"set($MB, "2048")"#, r#"set($OPTS, "-Xmx5g")"#);
        for main in [
            format!("let a = Job::new().{small}; let b = Job::new().{large};"),
            format!(
                "let base = Job::new(); let a = base.clone().{small}; let b = base.clone().{large};"
            ),
            format!("let base = Job::new(); let a = base.{small}; let b = base.{large};"),
            format!(
                "let client = connect(); client.job(1).{small}.run(); client.job(2).{large}.run();"
            ),
            format!("let jobs = vec![Job::new().{small}, Job::new().{large}];"),
            format!("let mut c = new(); if x {{ c.{small}; }} else {{ c.{large}; }}"),
            format!("let mut c = new(); if x {{ c.{small}; }} if !x {{ c.{large}; }}"),
            format!("let mut c = new(); if x {{ c.{small}; return; }} c.{large};"),
        ] {
            create_program("", &main).assert_clean(&["container 2048 MB", "heap 5120 MB"]);
        }
    }

    #[test]
    fn checks_each_branch_and_submission() {
        assert_heap_checked(
            "",
            r#"let mut c = new(); match p { A => { c.set($MB, "2048"); } B => { c.set($MB, "4096"); } } c.set($OPTS, "-Xmx$Hm");"#,
        );
        assert_heap_checked(
            "",
            r#"let c = if p { new().set($MB, "2048") } else { new().set($MB, "4096") }; c.set($OPTS, "-Xmx$Hm");"#,
        );
        assert_heap_checked(
            "",
            r#"let mut c = new(); c.set($MB, "2048"); c.set($OPTS, "-Xmx$Hm"); submit(&c); c.set($MB, "4096"); submit(&c);"#,
        );
        assert_heap_checked(
            "",
            r#"for (mb, heap) in [(2048, $H), (8192, 6000)] { new().set($MB, mb).set($OPTS, format!("-Xmx{heap}m")); }"#,
        );
    }

    #[test]
    fn ignores_unknown_values_and_non_settings() {
        for main in [
            r#"let mut c = new(); c.set($MB, "1024"); c.set($MB, env::var("MB").unwrap_or("1024".into())); c.set($OPTS, "-Xmx2g");"#,
            r#"let mut mb = 1024; while small(mb) { mb *= 2; } new().set($MB, mb).set($OPTS, "-Xmx2g");"#,
            r#"let mut mb = 1024; grow(&mut mb); new().set($MB, mb).set($OPTS, "-Xmx2g");"#,
            r#"let help = [($MB, "The container's size"), ($OPTS, "Such as -Xmx1.5g")];"#,
            r#"let c = load(); c.get_or($MB, "2g"); assert_eq!($MB, "2g"); println!("{} {}", $MB, "2g");"#,
        ] {
            create_program("", main).assert_findings(&[], &[]);
        }
        let tests = r#"#[cfg(test)] mod tests {
            const INVALID: [(&str, &str); 1] = [($MB, "2g")];
            #[test] fn rejects_unit() { new().set($MB, "2g"); }
        }"#;
        create_program(tests, "").assert_findings(&[], &[]);
    }

    #[test]
    fn evaluates_struct_update_from_default() {
        let sizes = "struct Sizes { container: u32, heap: u32 }
            impl Default for Sizes { fn default() -> Self { Self { container: 2048, heap: 1638 } } }";
        let main = r#"let sizes = Sizes { heap: 3072, ..Default::default() };
            new().set($MB, sizes.container).set($OPTS, format!("-Xmx{}m", sizes.heap));"#;
        create_program(sizes, main).assert_findings(&[HEAP], &[]);
    }

    #[test]
    fn propagates_keys_and_sizes_from_callers() {
        let items = r#"enum Size { Large }
            impl Size { fn heap(&self) -> u32 { match self { Size::Large => 4500 } } }
            fn phase(name: &str, heap: u32) {
                let mut opts = format!("-Xmx{heap}");
                opts.push('m');
                new().set(format!("mapreduce.{name}.memory.mb"), 4096).set(format!("mapreduce.{name}.java.opts"), opts);
            }"#;
        create_program(items, r#"phase("map", Size::Large.heap());"#).assert_findings(&[HEAP], &[]);
    }

    /// Asserts that the expression `heap` evaluates to `expected` MB after `statements`.
    #[track_caller]
    fn assert_heap(statements: &str, heap: &str, expected: &str) {
        let job = format!(r#"new().set($MB, 8192).set($OPTS, format!("-Xmx{{}}m", {heap}));"#);
        create_program("", &format!("{statements} {job}"))
            .assert_clean(&[&format!(") heap {expected}")]);
    }

    #[test]
    fn tracks_list_mutation() {
        for (change, expected) in [
            ("sizes[0] = 4096;", "4096"),
            ("sizes[0] /= 3;", "3000"),
            ("sizes[0] = 4096; log(&sizes, sizes.len());", "4096"),
            ("sizes[pick()] = 4096;", "unknown"),
            ("if small() { sizes[0] = 4096; }", "unknown"),
            ("sizes.reverse();", "unknown"),
            ("sizes.clear(); sizes.push(4096);", "unknown"),
            ("shrink(&mut sizes);", "unknown"),
            ("shrink(&mut sizes[0]);", "unknown"),
            ("tuner.shrink(&mut sizes);", "unknown"),
            ("for size in &mut sizes { *size /= 2; }", "unknown"),
            ("for size in sizes.iter_mut() { *size /= 2; }", "unknown"),
        ] {
            assert_heap(
                &format!("let mut sizes = vec![9000, 200]; {change}"),
                "sizes[0]",
                expected,
            );
        }
        assert_heap("let mut sizes = (9000, 200); sizes.0 = 4096;", "sizes.0", "4096");
        let args = format!(r#"let mut a = vec!["-D{MAP}=2048", "-D{MAP_OPTS}=-Xmx4g"];"#);
        assert_heap_checked("", &format!(r#"{args} a[1] = "-D{MAP_OPTS}=-Xmx$Hm"; run(&a);"#));
        create_program("", &format!("{args} a.pop(); run(&a);")).assert_findings(&[], &[]);
        create_program("", &format!("{args} a.sort(); run(&a);")).assert_findings(&[HEAP], &[]);
        assert_heap_checked(
            "",
            &format!(
                r#"{args} if small() {{ a[1] = "-D{MAP_OPTS}=-Xmx$Hm"; run(&a); }} a.clear();"#
            ),
        );
    }

    #[test]
    fn evaluates_jumps_in_loops() {
        for (body, expected) in [
            ("heap = mb; if mb <= 2048 { break; }", "2048"),
            ("if mb == 2048 { heap = mb; break; }", "2048"),
            ("if mb < 5000 { heap = mb; continue; }", "2048"),
            ("for _ in [1, 2] { heap = mb; break 'sizes; }", "4096"),
            ("while wait() { break; } if mb < 5000 { heap = mb; }", "2048"),
            ("'check: { if mb > 5000 { break 'check; } heap = mb; }", "2048"),
            ("if fits(mb) { heap = mb; break; }", "unknown"),
        ] {
            let loop_code =
                format!("let mut heap = 9000; 'sizes: for mb in [4096, 2048, 9000] {{ {body} }}");
            assert_heap(&loop_code, "heap", expected);
        }
        for jump in ["break", "return"] {
            let body =
                format!(r#"c.set($OPTS, format!("-Xmx{{mb}}m")); if mb > 1000 {{ {jump}; }}"#);
            assert_heap_checked(
                "",
                &format!(
                    "let mut c = new(); c.set($MB, 2048); for mb in [512, $H, 9000] {{ {body} }}"
                ),
            );
        }
    }

    #[test]
    fn evaluates_display_implementations() {
        let items = |body: &str| {
            format!(
                "struct Mb(u32); impl Display for Mb {{ fn fmt(&self, f: &mut Formatter) -> Result {{ {body} }} }}"
            )
        };
        let job =
            |options: &str| format!("let mb = Mb($H); new().set($MB, 2048).set($OPTS, {options});");
        let interpolated = job(r#"format!("-Xmx{mb}")"#);
        assert_heap_checked(&items(r#"write!(f, "{}m", self.0)"#), &interpolated);
        assert_heap_checked(&items(r#"write!(f, "{}", self.0)?; f.write_str("m")"#), &interpolated);
        assert_heap_checked(
            &items(r#"let mb = self.0; write!(f, "-Xmx{mb}m")"#),
            &job("mb.to_string()"),
        );
        for body in [
            r#"self.0.fmt(f)?; f.write_str("m")"#,
            r#"if whole() { return write!(f, "1g"); } else { return write!(f, "1024m"); }"#,
        ] {
            create_program(&items(body), &interpolated.replace("$H", "2048"))
                .assert_clean(&["heap unknown"]);
        }
        assert_heap_checked(
            "",
            r#"let mut o = String::new(); write!(o, "-Xmx{}m", $H)?; new().set($MB, 2048).set($OPTS, o);"#,
        );
    }

    #[test]
    fn evaluates_from_implementations() {
        let items = format!(
            r#"struct Sizes {{ heap: u32 }}
            impl From<Sizes> for Vec<String> {{
                fn from(s: Sizes) -> Self {{ vec!["-D{MAP}=2048".into(), format!("-D{MAP_OPTS}=-Xmx{{}}m", s.heap)] }}
            }}"#
        );
        assert_heap_checked(&items, "run(Sizes { heap: $H }.into());");
    }

    #[test]
    fn resolves_keys_from_enum_methods() {
        let items = r#"enum Key { Container, Options }
            impl Key { fn name(&self) -> &str { match self { Key::Container => $MB, Key::Options => $OPTS } } }
            struct Job(Vec<String>);
            impl Job { fn with(mut self, k: Key, v: &str) -> Self { self.0.push(format!("-D{}={v}", k.name())); self } }"#;
        assert_heap_checked(
            items,
            r#"Job(vec![]).with(Key::Container, "2048").with(Key::Options, "-Xmx$Hm");"#,
        );
    }

    #[test]
    fn reads_settings_written_to_string() {
        assert_heap_checked(
            r#"fn line(out: &mut String, k: &str, v: &str) { writeln!(out, "{k}: {v}"); }"#,
            r#"let mut out = String::new(); line(&mut out, $MB, "2048"); line(&mut out, $OPTS, "-Xmx$Hm");"#,
        );
    }

    #[test]
    fn overrides_site_files_with_code() {
        let job = |main| {
            create_program("", main).with_file(
                "conf/mapred-site.xml",
                &format_mapred_site(&[(MAP, "4096"), (MAP_OPTS, "-Xmx3g")]),
            )
        };
        job(r#"new().set($MB, "2048");"#).assert_findings(&[HEAP], &["main.rs", "mapred-site.xml"]);
        job(r#"new().set($MB, "2048").set($OPTS, "-Xmx1g");"#).assert_clean(&[]);
        job("// lineage: allow(heap-exceeds-container) measured\nnew().set($MB, \"2048\");")
            .assert_findings(&[], &[]);
        create_program("", r#"new().set("yarn.app.mapreduce.am.resource.mb", "1024");"#)
            .assert_clean(&["no site file is available"]);
    }
}

#[test]
fn matches_budget_in_manual() {
    let read = |path: &str| std::fs::read_to_string(support::repository().join(path)).unwrap();
    let project = create_project("mapred-site.xml", &read("fixtures/memory/mapred-site.xml"))
        .with_file("yarn-site.xml", &read("fixtures/memory/yarn-site.xml"));
    let manual = read("docs/memory.md").replace('\r', "");
    let example = manual.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(project.run(&["memory"]).stdout.contains(example));
    assert!(project.run(&[]).stderr.contains("2 files"));
}
