//! Shell and Hive scripts, and command lines.

use super::*;

/// Creates a script for a cluster with a maximum of 8192 MB. `SUBMIT` starts a Spark command.
fn create_script(text: &str) -> Project {
    create_project("run.sh", &text.replace("SUBMIT ", "spark-submit --master yarn "))
        .with_yarn_site(&[])
}

#[test]
fn evaluates_shell_syntax() {
    for script in [
        "SUBMIT --executor-memory 9g app.jar",
        "\u{feff}HEAP=9g\r\n\"$HOME\"/bin/SUBMIT \\\r\n  --executor-memory \"$HEAP\" \\\r\n  app.jar\r\n",
        "export GB=9; SUBMIT --conf \"spark.executor.memory=${GB}g\" app.jar > log 2>&1 &",
        "MB=1024\nSUBMIT --executor-memory=$((MB * (8 + 1)))m app.jar | tee log",
        "OPTIONS='--executor-memory 9g'\nOPTIONS=\"$OPTIONS --queue a\"\nSUBMIT $OPTIONS app.jar",
        "A=(--executor-memory 9g)\nif x; then A+=(--verbose); fi\nSUBMIT \"${A[@]}\" app.jar",
        "run() { local heap=${2:-9g}; SUBMIT --executor-memory $heap \"$1\"; }\nrun app.jar",
        "run() { SUBMIT \"$@\"; }\nrun --executor-memory 9g app.jar",
        "nightly() {\n  SUBMIT --executor-memory 9g app.jar\n}",
        "for heap in 2g 9g; do SUBMIT --executor-memory $heap app.jar; done",
        "while read -r day; do cd a && SUBMIT --executor-memory 9g app.jar $day; done < days",
        "sudo -u yarn nohup SUBMIT --executor-memory 9g app.jar",
        "docker exec master bash -c 'SUBMIT --executor-memory 9g app.jar'",
        "ssh host <<EOF\nSUBMIT --executor-memory 9g app.jar\nEOF",
        "COMMAND=\"SUBMIT --executor-memory 9g app.jar\"\necho $COMMAND\neval \"$COMMAND\"",
        "OUTPUT=$($LAUNCHER --master yarn --executor-memory 9g app.jar)",
        "export PYSPARK_SUBMIT_ARGS='--master yarn --executor-memory 9g pyspark-shell'",
        "SUBMIT \\\n{% if a %}\n --queue {{ queue }} \\\n{% endif %}\n --executor-memory 9g app.jar",
    ] {
        create_script(script).assert_findings(&[MAXIMUM], &["10137 MB"]);
    }
    create_script(". \"$(dirname \"$0\")/sizes.sh\"\nSUBMIT --executor-memory $HEAP app.jar")
        .with_file("sizes.sh", "HEAP=9g")
        .assert_findings(&[MAXIMUM], &["spark.executor.memory = 9g"]);
}

#[test]
fn treats_run_time_values_as_unknown() {
    for statements in [
        "",
        "HEAP=${HEAP:-9g}",
        "HEAP=9g; read HEAP",
        "HEAP=9g; [ -n \"$1\" ] && HEAP=$1",
        "HEAP=9g; case $1 in small) HEAP=2g;; esac",
        "HEAP=9g; while getopts m: option; do HEAP=$OPTARG; done",
        "HEAP=9g; source /etc/job/overrides.sh",
        "(HEAP=9g)",
        "HEAP=$(cat size)",
        "HEAP={{ heap }}",
        "recurse() { HEAP=9g; recurse; }; recurse",
    ] {
        create_script(&format!("{statements}\nSUBMIT --executor-memory \"$HEAP\" app.jar"))
            .assert_clean(&["executor container unknown"]);
    }
}

#[test]
fn ignores_text_that_is_not_a_submission() {
    for script in [
        "# SUBMIT --executor-memory 9g app.jar",
        "echo SUBMIT --executor-memory 9g app.jar",
        "log \"SUBMIT --executor-memory 9g app.jar\"",
        "cat <<EOF\nSUBMIT --executor-memory 9g app.jar\nEOF",
        "python3 launch.py --master yarn --executor-memory 9",
        "SUBMIT --executor-memory <size> app.jar",
    ] {
        create_script(script).assert_findings(&[], &[]);
    }
}

#[test]
fn applies_precedence_of_spark_options() {
    let defaults = "spark.executor.memoryOverhead 4g\nspark.executor.pyspark.memory 3g";
    let job = |options: &str| {
        create_script(&format!("SUBMIT {options}"))
            .with_file("spark-defaults.conf", defaults)
            .with_file("conf/large.conf", "spark.executor.memoryOverhead 3g")
    };
    for options in [
        "--executor-memory 2g --conf spark.executor.memory=9g app.jar",
        "--executor-memory 2g --jars a.jar app.jar --executor-memory 9g",
        "--executor-memory 6g --properties-file /etc/job.conf app.jar",
        "--executor-memory 5g --properties-file $HOME/conf/large.conf app.jar",
        "--executor-memory 2g --py-files a.py app.jar",
    ] {
        job(options).assert_clean(&[]);
    }
    job("--executor-memory 6g --properties-file conf/large.conf app.jar")
        .assert_findings(&[MAXIMUM], &["9216"]);
    job("--executor-memory 2g app.py").assert_findings(&[MAXIMUM], &["3072 PySpark"]);
    let main = r#"Command::new("spark-submit").args(["app.jar", "--executor-memory", "1.5g"]);"#;
    create_program("", main).assert_findings(&[], &[]);
}

#[test]
fn reads_hadoop_commands() {
    let options = format!("-D {MAP}=2048 -D{MAP_OPTS}='-server -Xmx2g'");
    for command in ["hadoop jar app.jar Main", "$YARN jar $JAR", "mapred streaming", "sqoop import"]
    {
        create_script(&format!("{command} {options} in out")).assert_findings(&[HEAP], &[]);
    }
    create_script(&format!("hadoop jar app.jar Main in out {options}")).assert_findings(&[], &[]);
    create_script(&format!("hadoop jar app.jar -conf job.xml -D {MAP_OPTS}=-Xmx2g"))
        .with_file("job.xml", &format_xml(&[(MAP, "2048")]))
        .assert_findings(&[HEAP], &[]);
    create_script(&format!("hive --hiveconf {MAP}=2048 -e \"set {MAP_OPTS}=-Xmx2g; select 1\""))
        .assert_findings(&[HEAP], &[]);
}

#[test]
fn reads_site_files_that_a_script_writes() {
    let xml = format_xml(&[(MAP, "2048"), (MAP_OPTS, "-Xmx${HEAP}")]);
    for command in [
        "cat > $CONF/mapred-site.xml <<EOF",
        "cat <<EOF > mapred-site.xml",
        "cat <<EOF | sudo tee mapred-site.xml",
    ] {
        create_project("setup.sh", &format!("HEAP=2g\n{command}\n{xml}EOF\n"))
            .assert_findings(&[HEAP], &["setup.sh:10:5"]);
    }
    create_project("setup.sh", "echo 'spark.executor.memory 1.5g' >> conf/spark-defaults.conf")
        .assert_findings(&[INVALID], &[]);
}

#[test]
fn checks_each_hive_query() {
    let script = |text: &str| {
        create_project("daily.hql", &text.replace("$MB", MAP).replace("$OPTS", MAP_OPTS))
    };
    for text in [
        "SET $MB=2048;\nSET $OPTS=-Xmx2g;",
        "-- it's large\r\nset $MB = 2048; /* ; */ set hiveconf:$OPTS = -Xmx2g ; -- why\r\nSELECT ';';",
        "SET hivevar:mb=2048; SET $MB=${hivevar:mb}; SET $OPTS=-Xmx${mb}m; SELECT 1; SET $MB=4096; SELECT 2;",
    ] {
        script(text).assert_findings(&[HEAP], &["container of 2048"]);
    }
    for text in [
        "SET $MB=2048; SET $OPTS=-Xmx2g; USE sales; SET $MB=4096; SELECT 1;",
        "SET $MB=2048; RESET; SET $OPTS=-Xmx2g; SELECT 1;",
        "SET $MB=${size}; SET $OPTS=-Xmx2g; SELECT 1;",
        "SET hive.execution.engine=tez; SET $MB=2048; SET $OPTS=-Xmx2g; SELECT 1;",
        "-- SET $MB=2g;\nSELECT 'a; SET $MB=2g'; SET $MB;",
    ] {
        script(text).with_yarn_site(&[]).assert_findings(&[], &[]);
    }
}

#[test]
fn combines_a_command_with_the_file_that_it_runs() {
    let program = |heap| {
        format!("SparkSession.builder.config('spark.executor.memory', '{heap}').getOrCreate()")
    };
    let submit = create_script("SUBMIT --executor-memory 16g jobs/daily.py");
    submit.with_file("jobs/daily.py", &program("4g")).assert_findings(&[], &[]);
    let submit = create_script("SUBMIT --executor-memory 4g jobs/daily.py");
    submit.with_file("jobs/daily.py", &program("16g")).assert_findings(&[MAXIMUM], &["16g"]);
    create_mapred_site(&[(MAP, "1024")])
        .with_file("run.sh", &format!("hive --hiveconf {MAP}=4096 -f daily.hql"))
        .with_file("daily.hql", &format!("SET {MAP_OPTS}=-Xmx3g; SELECT 1;"))
        .assert_findings(&[], &[]);
}

#[test]
fn a_site_value_is_an_assumption_beside_unknown_settings() {
    for (name, text) in [
        ("run.sh", format!("hadoop jar job.jar Main -D{MAP_OPTS}=-Xmx3g $OPTIONS in out")),
        ("daily.hql", format!("SOURCE sizes.hql; SET {MAP_OPTS}=-Xmx3g; SELECT 1;")),
        (
            "Job.scala",
            format!(
                "val c = new Configuration(); c.addResource(p); c.set(\"{MAP_OPTS}\", \"-Xmx3g\")"
            ),
        ),
    ] {
        create_mapred_site(&[(MAP, "1024")])
            .with_file(name, &text)
            .assert_findings(&[ASSUMED_HEAP], &["run time"]);
    }
}
