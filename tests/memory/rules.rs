//! Precedence, validation and placeholders, as in the code of Hadoop and Spark.

use super::*;

#[test]
fn downgrades_container_errors_without_framework_name() {
    let site = |settings: Settings| create_project("mapred-site.xml", &format_xml(settings));
    let reason = ["`mapreduce.framework.name` is not set"];
    site(&[(MAP, "2048"), (MAP_OPTS, "-Xmx2g")]).assert_findings(&[ASSUMED_HEAP], &reason);
    site(&[(MAP, "9000")]).with_yarn_site(&[]).assert_findings(&[ASSUMED_MAXIMUM], &reason);
    site(&[(MAP, "2g")]).assert_findings(&[INVALID], &[]);
}

#[test]
fn ignores_child_options_of_local_runner() {
    let local = ("mapreduce.framework.name", "local");
    create_mapred_site(&[local, (MAP_OPTS, "-Xmx200m"), ("io.sort.mb", "256")]).assert_clean(&[]);
    create_mapred_site(&[local, ("io.sort.mb", "4096")]).assert_findings(&[INVALID], &[]);
}

#[test]
fn downgrades_heap_error_if_memory_check_is_off() {
    let check = ("yarn.nodemanager.pmem-check-enabled", "false");
    let job = || create_mapred_site(&[(MAP, "2048"), (MAP_OPTS, "-Xmx2g")]);
    job().with_yarn_site(&[check]).assert_findings(&[ASSUMED_HEAP], &["pmem-check-enabled"]);
    let cgroups = ("yarn.nodemanager.resource.memory.enabled", "true");
    job().with_yarn_site(&[check, cgroups]).assert_findings(&[HEAP], &[]);
}

#[test]
fn keeps_final_site_properties() {
    let job = |property: &str| {
        let site = format_properties(&[YARN, (MAP, "2048")]) + property;
        create_program("", r#"new().set($MB, 4096).set($OPTS, "-Xmx3g");"#)
            .with_file("mapred-site.xml", &format_document(&site))
    };
    let final_size = format!("<property name='{MAP}' value='2048' final='true'/>");
    job(&final_size).assert_findings(&[HEAP], &["container of 2048"]);
    job(&format!("{final_size}<property name='{MAP_OPTS}' final='true'/>")).assert_clean(&[]);
}

#[test]
fn reads_cluster_limits_only_from_site_files() {
    let main = format!("new().set({YARN_MAXIMUM:?}, 16384).set($MB, 12288);");
    create_program("", &main).with_yarn_site(&[]).assert_findings(&[MAXIMUM], &["8192"]);
    create_spark_defaults(&format!("spark.executor.memory 9g\nspark.hadoop.{YARN_MAXIMUM} 16384"))
        .assert_findings(&[MAXIMUM], &[]);
    let limit = format_xml(&[("yarn.resource-types.memory-mb.maximum-allocation", "32Gi")]);
    create_mapred_site(&[(MAP, "16384")])
        .with_yarn_site(&[(YARN_MAXIMUM, "8192")])
        .with_file("resource-types.xml", &limit)
        .assert_clean(&[]);
}

#[test]
fn rejects_minimum_allocation_over_maximum() {
    create_project("yarn-site.xml", &format_xml(&[(YARN_MINIMUM, "4096"), (YARN_MAXIMUM, "2048")]))
        .assert_findings(&[INVALID], &["ResourceManager"]);
}

#[test]
fn resolves_includes_by_local_name_and_class_path() {
    let include = |href: &str| format!("<x:include xmlns:x='urn:other' href='{href}'/>");
    let site = format_properties(&[YARN, (MAP_OPTS, "-Xmx2g")]) + &include("parts/outer.inc");
    let sizes = format!("<any><group>{}</group></any>", format_properties(&[(MAP, "2048")]));
    create_project("mapred-site.xml", &format_document(&site))
        .with_file("parts/outer.inc", &format_document(&include("parts/inner.inc")))
        .with_file("parts/inner.inc", &sizes)
        .assert_findings(&[HEAP], &["inner.inc"]);
}

#[test]
fn treats_placeholders_as_unknown() {
    let placeholders = "#MB# MAPMB %%MB%% @@MB@@ [size] [[mb]] ((mb)) xxx N heapSize map_mb %s \
                        your-value TODO changeme ???";
    for placeholder in placeholders.split(' ') {
        create_mapred_site(&[(MAP, placeholder), (MAP_OPTS, &format!("-Xmx{placeholder}m"))])
            .assert_clean(&["container unknown heap unknown"]);
    }
    create_mapred_site(&[(MAP_OPTS, "-XmxHEAPmFLAGS")]).assert_clean(&["heap unknown"]);
    for value in ["auto", "4GB", "4g#comment"] {
        create_mapred_site(&[(MAP, value)]).assert_findings(&[INVALID], &[]);
    }
}

#[test]
fn validates_spark_settings() {
    for (lines, phrase) in [
        ("spark.driver.memory 256m", "at least 450m"),
        ("spark.memory.fraction 60", "`0.6`"),
        ("spark.memory.storageFraction 1", "less than 1"),
        ("spark.yarn.am.extraJavaOptions -Dspark.x=1", "-Dspark"),
        ("spark.executor.memory 2g\nspark.executor.extraJavaOptions -Xms4g", "`-Xms2048m`"),
        ("spark.executor.memory 2g\nspark.driver.memory ${spark.executor.memory}", "expand"),
        ("spark.driver.defaultJavaOptions -server -Xmx1g", "must not contain"),
    ] {
        create_spark_defaults(lines).assert_findings(&[INVALID], &[phrase]);
    }
    for lines in [
        "spark.submit.deployMode cluster\nspark.yarn.am.extraJavaOptions -Xmx512m",
        "spark.submit.deployMode cluster\nspark.yarn.am.memory 1.5g",
        "spark.driver.extraJavaOptions -Dchild.options=-Xmx2g",
        "spark.yarn.am.memory 6g\nspark.yarn.am.memoryOverheadFactor 0.5",
        "spark.executor.extraJavaOptions -Xms4g",
        "spark.executor.memory 256m\nspark.testing.reservedMemory 1",
        "spark.master local\nspark.executor.memory 2g\nspark.executor.extraJavaOptions -Xms4g",
    ] {
        create_spark_defaults(lines).assert_clean(&[]);
    }
    create_spark_defaults("spark.unsafe.offHeap true\nspark.memory.offHeap.size 7g")
        .assert_findings(&[MAXIMUM], &["off-heap"]);
    create_mapred_site(&[("io.sort.spill.percent", "80")]).assert_findings(&[INVALID], &["`0.8`"]);
}

#[test]
fn reports_small_spark_overhead() {
    let job = |rest: &str| create_spark_defaults(&format!("spark.executor.memory 7g\n{rest}"));
    job("spark.executor.memoryOverhead 429").assert_findings(&[LOW], &["430 MB", "`716m`"]);
    job("spark.executor.memoryOverhead 430").assert_clean(&[]);
    job("spark.executor.memoryOverhead 256\nspark.master k8s://host").assert_findings(&[LOW], &[]);
    job("spark.executor.memoryOverhead 256\nspark.master spark://host").assert_clean(&[]);
    job("spark.driver.memoryOverhead 256").assert_clean(&[]);
    job("spark.driver.memoryOverhead 256\nspark.submit.deployMode cluster")
        .assert_findings(&[LOW], &[]);
}

#[test]
fn checks_executor_cores() {
    let job = || create_spark_defaults("spark.executor.cores 5");
    let limit = |cores| [("yarn.scheduler.maximum-allocation-vcores", cores)];
    job().with_yarn_site(&limit("2")).assert_findings(&[MAXIMUM], &["5 cores"]);
    job().with_yarn_site(&limit("5")).assert_clean(&[]);
    job().assert_findings(&[ASSUMED_MAXIMUM], &["default of Hadoop 3"]);
}

#[test]
fn reports_misspelled_keys() {
    for (key, intended) in [
        ("spark.executor.memroy", "spark.executor.memory"),
        ("spark.executors.memory", "spark.executor.memory"),
        ("spark.executor.memory.overhead", "spark.executor.memoryOverhead"),
        ("spark.memory.offheap.size", "spark.memory.offHeap.size"),
    ] {
        create_spark_defaults(&format!("{key} 4g"))
            .assert_findings(&[IGNORED], &[&format!("use `{intended}`")]);
    }
    create_mapred_site(&[("mapreduce.map.memory-mb", "2048")]).assert_findings(&[IGNORED], &[MAP]);
    create_spark_defaults("spark.executor.memroy 4g\nspark.executor.memory 4g").assert_clean(&[]);
}

#[test]
fn reports_pasted_characters() {
    create_mapred_site(&[(MAP_OPTS, "–Xmx5g")]).assert_findings(&[INVALID], &["dash", "–Xmx5g"]);
    create_mapred_site(&[(REDUCE_OPTS, "–Xmx5g"), (BUFFER, "0.9")])
        .assert_findings(&[INVALID], &[]);
    for (key, value) in [(MAP_OPTS, "-Xmx1g\u{a0}-server"), (MAP, "2048\u{a0}")] {
        create_mapred_site(&[(key, value)]).assert_findings(&[INVALID], &["no-break space"]);
    }
    create_spark_defaults("spark.executor.memory\u{a0}4g")
        .assert_findings(&[IGNORED], &["no-break"]);
    for options in ["—executor-memory 4g", "--executor-memory\u{a0}4g", "\u{a0}--conf a=b"] {
        create_project("run.sh", &format!("spark-submit {options} app.jar"))
            .assert_findings(&[INVALID], &["does not recognize"]);
    }
    create_project("run.sh", &format!("hadoop jar app.jar –D{MAP}=2048"))
        .assert_findings(&[IGNORED], &["dash"]);
}

#[test]
fn ignores_spark_key_after_byte_order_mark() {
    let job = |text: &str| create_project("spark-defaults.conf", &format!("\u{feff}{text}"));
    job("spark.executor.memory 1.5g").assert_findings(&[IGNORED], &["byte order mark"]);
    job("# sizes\nspark.executor.memory 4g").assert_clean(&["heap 4096 MB"]);
}

#[test]
fn prints_budget_as_json() {
    let project = create_mapred_site(&[(MAP, "1500"), (REDUCE, "2g")]);
    let jobs = project.run(&["memory", "--message-format", "json"]).json();
    let (job, map) = (&jobs[0], &jobs[0]["containers"][0]);
    assert_eq!(
        (jobs.len(), &job["file"], &map["role"]),
        (1, &"mapred-site.xml".into(), &"map".into())
    );
    let sizes = ["request", "container", "heap"].map(|name| map[name]["mb"].as_i64());
    assert_eq!(sizes, [Some(1500), Some(2048), Some(1200)]);
    let setting =
        serde_json::json!({ "key": MAP, "value": "1500", "file": "mapred-site.xml", "line": 4 });
    assert_eq!(map["request"]["settings"][0], setting);
    assert!(job["containers"][1]["request"].is_null() && job["invalid"][0].is_string());
}
