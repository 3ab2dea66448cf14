//! Oozie workflows, images, and cluster definitions in JSON and YAML.

use super::*;

#[test]
fn checks_each_oozie_action() {
    let workflow = |actions: &[String]| {
        let actions: String =
            actions.iter().map(|it| format!("<action name='a'>{it}</action>")).collect();
        let global = format_xml(&[(MAP, "2048")]);
        let text = format!(
            "<workflow-app xmlns='uri:oozie:workflow:0.5'><global>{global}</global>{actions}</workflow-app>"
        );
        create_project("workflow.xml", &text).with_yarn_site(&[])
    };
    let action = |settings: Settings| format!("<map-reduce>{}</map-reduce>", format_xml(settings));
    workflow(&[action(&[(MAP_OPTS, "-Xmx2g")])]).assert_findings(&[HEAP], &[]);
    workflow(&[action(&[(MAP, "4096"), (MAP_OPTS, "-Xmx3g")]), action(&[(MAP, "1024")])])
        .assert_clean(&[]);
    workflow(&[action(&[(MAP, "${wf:conf('mb')}"), (MAP_OPTS, "-Xmx3g")])]).assert_clean(&[]);
    workflow(&[action(&[("output.${name}.format", "text")])]).assert_clean(&[]);
    let options = "<spark-opts>--queue ${queue}\n --executor-memory 9g</spark-opts>";
    workflow(&[format!("<spark><master>yarn</master>{options}</spark>")])
        .assert_findings(&[MAXIMUM], &[]);
}

#[test]
fn reads_environment_files_as_site_files() {
    let underscores = "YARN_CONF_yarn_scheduler_minimum___allocation___mb=256\r\n\
        MAPRED_CONF_mapreduce_framework_name=yarn # comment\r\n\
        export MAPRED_CONF_yarn_app_mapreduce_am_resource_mb=\"768\"\r\n";
    let prefixes = "YARN-SITE.XML_yarn.scheduler.minimum-allocation-mb=256\n\
        MAPRED-SITE.XML_mapreduce.framework.name=yarn\n\
        MAPRED-SITE.XML_yarn.app.mapreduce.am.resource.mb=768\n";
    for (name, text) in [("hadoop.env", underscores), (".env", underscores), ("config", prefixes)] {
        create_project(name, text).assert_findings(&[HEAP], &["container of 768", "mb="]);
    }
    let (large, small) = (
        "MAPRED_CONF_mapreduce_map_memory_mb=6144",
        "YARN_CONF_yarn_scheduler_maximum___allocation___mb=4096",
    );
    create_project("large.env", large).with_file("small.env", small).assert_clean(&[]);
    create_project("hadoop.env", small)
        .with_file("run.sh", &format!("hadoop jar app.jar -D {MAP}=6144"))
        .assert_findings(&[MAXIMUM], &["hadoop.env"]);
}

#[test]
fn reads_variables_of_images() {
    let (size, options) =
        ("MAPRED_CONF_mapreduce_map_memory_mb", "MAPRED-SITE.XML_mapreduce.map.java.opts");
    for (name, text) in [
        (
            "Dockerfile",
            format!(
                "FROM a\nENV MB=2048\nENV {size}=$MB \\\n# heap\n  {options}=\"-Xmx2g -server\""
            ),
        ),
        ("hadoop.dockerfile", format!("FROM a\nENV {size} 2048\nENV {options} -server -Xmx2g")),
        (
            "compose.yaml",
            format!(
                "services:\n  é:\n    environment:\n      - {size}=2048\n      - \"{options}=-Xmx2g\""
            ),
        ),
        (
            "compose.yml",
            format!(
                "x-base: &base\n  {size}: 2048\nservices:\n  a:\n    environment:\n      <<: *base\n      {options}: -Xmx2g"
            ),
        ),
        (
            "pod.yaml",
            format!(
                "env:\n- {{name: {size}, value: '2048'}}\n- {{name: {options}, value: -Xmx2g}}"
            ),
        ),
        ("start.sh", format!("docker run -e {size}=2048 -e {options}=-Xmx2g image")),
    ] {
        create_project(name, &text).assert_findings(&[HEAP], &["container of 2048"]);
    }
    for (name, text) in [
        ("Dockerfile", format!("FROM a\nENV {size}=2048\nFROM b\nENV {options}=-Xmx2g")),
        ("Dockerfile", format!("FROM a\nARG MB=2048\nENV {size}=$MB {options}=-Xmx2g")),
        (
            "compose.yaml",
            format!("a:\n  environment: [{size}=2048]\nb:\n  environment: [{options}=-Xmx2g]"),
        ),
    ] {
        create_project(name, &text).assert_clean(&[]);
    }
}

#[test]
fn reads_commands_in_documents() {
    for (name, text) in [
        (
            "Dockerfile",
            "FROM a\nCMD [\"spark-submit\", \"--driver-memory\", \"1.5g\", \"app.jar\"]",
        ),
        (
            "Dockerfile",
            "FROM a\nENV HEAP=1.5g\nRUN spark-submit \\\n# heap\n --driver-memory $HEAP app.jar",
        ),
        (
            "compose.yaml",
            "a:\n  command: >\n    bash -c \"spark-submit\n    --driver-memory 1.5g app.jar\"",
        ),
        (
            "pod.yaml",
            "args: [--driver-memory, 1.5g, app.jar]\ncommand: [/opt/spark/bin/spark-submit]",
        ),
        (
            "Dockerfile",
            "FROM a\nRUN cd a && \\\n cat <<EOF\nb\nEOF\nCMD pyspark --driver-memory 1.5g",
        ),
        ("job.yaml", "image: {REGISTRY}/spark\nspark.driver.memory: 1.5g"),
        ("job.json", r#"{"count": ${count}, "spark.driver.memory": "1.5g"}"#),
        ("job.yaml", "spark_conf:\n  spark.driver.memory: 1.5g\n  spark.executor.memory: The heap"),
    ] {
        create_project(name, text).assert_findings(&[INVALID], &["`1.5g`"]);
    }
}

#[test]
fn reads_cluster_definitions() {
    let (limit, size) =
        (format!("{{\"{YARN_MAXIMUM}\": 4096}}"), r#"{"spark.executor.memory": "6g"}"#);
    let classify = |name, properties: &str| {
        format!(r#"{{"Classification": "{name}", "Properties": {properties}}}"#)
    };
    let yarn = classify("yarn-site", &limit);
    let step =
        r#"{"Args": ["spark-submit", "--master", "yarn", "--executor-memory", "6g", "a.jar"]}"#;
    for text in [
        format!("\u{feff}[\r\n\t{yarn},\r\n\t{}\r\n]", classify("spark-defaults", size)),
        format!(r#"{{"Steps": [{step}], "Name": "\ud83d\ude00", "Configurations": [{yarn}]}}"#),
        format!(
            r#"{{"configurations": [{{"yarn-site": {limit}}}, {{"spark2-defaults": {{"properties": {size}}}}}]}}"#
        ),
        format!(
            r#"{{"configurations": [{{"yarn-site": {limit}}}], "host_groups": [{{"configurations": [{{"mapred-site": {{"{MAP}": "6144"}}}}]}}]}}"#
        ),
    ] {
        create_project("cluster.json", &text).assert_findings(&[MAXIMUM], &["4096"]);
    }
    let template = "Configurations:\n- Classification: spark-defaults\n  ConfigurationProperties:\n    spark.executor.memory: !Ref Size";
    create_project("stack.yaml", template).assert_clean(&["heap unknown"]);
    let xml = format_xml(&[(MAP, "2048"), (MAP_OPTS, "-Xmx2g")]).replace('\n', "\n    ");
    create_project(
        "map.yaml",
        &format!("name: {{{{ .Name }}}}\ndata:\n  mapred-site.xml: |\n    {xml}"),
    )
    .assert_findings(&[HEAP], &["map.yaml:11:9"]);
    let malformed = create_project("CLUSTER.JSON", &format!("[{yarn}"));
    malformed.assert_findings(&[UNCHECKED], &["JSON"]);
    assert!(malformed.run(&["memory"]).stderr.contains("malformed JSON"));
}

#[test]
fn reads_spark_applications() {
    let application = |spec: &str| {
        create_project(
            "app.yaml",
            &format!("kind: Service\n---\nkind: SparkApplication\nspec:\n  {spec}"),
        )
    };
    application("executor: {memory: 8g, memoryOverhead: 100m}").assert_findings(&[LOW], &[]);
    application("driver: {javaOptions: -Xmx2g}").assert_findings(&[INVALID], &[]);
    application("sparkConf: {spark.executor.memory: 1.5g}").assert_findings(&[INVALID], &[]);
    application(
        "type: Python\n  executor: {memory: 10g}\n  sparkConf: {spark.executor.memory: 1.5g}",
    )
    .assert_clean(&["10240 heap + 4096 overhead"]);
    application("executor:\n    {{- if .large }}\n    memory: 1.5g\n    {{- end }}")
        .assert_clean(&[]);
}

#[test]
fn skips_files_without_keys() {
    let project = create_mapred_site(&[]);
    for name in ["a.sh", "a.sql", "a.json", "a.yaml", "a.env", "Dockerfile"] {
        project.write(name, "{[ 'unterminated");
    }
    project.write("stack.yaml", "SparkApplication: !Split [-, a]");
    project.assert_clean(&[]);
    assert!(project.run(&[]).stderr.contains("1 file"));
}
