//! Settings in Python and Scala code.

use super::*;

/// Creates a file for a cluster with a maximum of 8192 MB. `$HEAP` is the executor's key.
fn create_code(name: &str, code: &str) -> Project {
    let header = match name.ends_with(".py") {
        true => {
            "import os, subprocess\nfrom pyspark import SparkConf\nfrom pyspark.sql import SparkSession"
        }
        false => "import org.apache.spark.SparkConf\nimport org.apache.spark.sql.SparkSession",
    };
    let code = code
        .replace("$HEAP", "\"spark.executor.memory\"")
        .replace("$BUILDER", "SparkSession.builder.master(\"yarn\")");
    create_project(name, &format!("{header}\n{code}\n")).with_yarn_site(&[])
}

/// Asserts that the executor is too large if `$G` is replaced by 9, and fits if it is replaced by 2.
#[track_caller]
fn assert_size_checked(name: &str, code: &str) {
    let lints = |size| create_code(name, &code.replace("$G", size)).lints(&[]);
    assert_eq!((lints("9"), lints("2")), (vec![MAXIMUM.to_owned()], vec![]), "{code}");
}

#[test]
fn evaluates_python_settings() {
    for code in [
        "$BUILDER.appName('a').config($HEAP, '$Gg').getOrCreate()",
        "KEY, GB = $HEAP, $G\ndef create():\n  return $BUILDER.config(KEY, f'{GB * 1024}m').getOrCreate()",
        "def create(size='$Gg'):\n  return $BUILDER.config(key=$HEAP, value=size)\ncreate().getOrCreate()",
        "def base():\n  return $BUILDER.config($HEAP, '64g')\nbase().config($HEAP, str($G) + 'g').getOrCreate()",
        "conf = SparkConf().setMaster('yarn')\nconf.set($HEAP, '%dg' % $G)\nconf.setIfMissing($HEAP, '64g')",
        "conf = SparkConf().setAll([($HEAP, '{}g'.format($G))])\n$BUILDER.config(conf=conf).getOrCreate()",
        "BASE = {$HEAP: '64g'}\ndef create():\n  b = $BUILDER\n  for k, v in {**BASE, $HEAP: '$Gg'}.items():\n    b = b.config(k, v)",
        "sizes = {}\nif large():\n  sizes[$HEAP] = '$Gg'\nb = $BUILDER\nfor k, v in sizes.items():\n  b.config(k, v)",
        "b = $BUILDER\nif local():\n  b.master('local').config($HEAP, '64g')\nelse:\n  b.config($HEAP, '$Gg')\nb.getOrCreate()",
        "class Job:\n  def __init__(self, gb):\n    self.gb = gb\n  def run(self):\n    $BUILDER.config($HEAP, f'{self.gb}g')\nJob($G).run()",
        "command = ['spark-submit', '--master', 'yarn']\ncommand += ['--executor-memory', '$Gg', 'a.jar']\nsubprocess.run(command)",
        "os.system(f'spark-submit --master yarn --executor-memory $Gg {path()}')",
        "os.environ['PYSPARK_SUBMIT_ARGS'] = '--master yarn --executor-memory $Gg pyspark-shell'",
        "SparkSubmitOperator(conf={'spark.master': 'yarn', $HEAP: '64g'}, executor_memory='$Gg')",
        "$BUILDER.config($HEAP, '1g').config('spark.executor.pyspark.memory', '$Gg')",
        "$BUILDER.config('spark.memory.offHeap.enabled', True).config('spark.memory.offHeap.size', $G << 30)",
    ] {
        assert_size_checked("job.py", code);
    }
}

#[test]
fn evaluates_scala_settings() {
    for body in [
        r#"$BUILDER.enableHiveSupport.config($HEAP, "$Gg").getOrCreate"#,
        r#"val conf = new SparkConf().setMaster("yarn"); conf.set($HEAP, s"${Sizes.Gb}g")"#,
        r#"$BUILDER.config(new SparkConf().set($HEAP, f"${Sizes.Gb}%dg")).getOrCreate()"#,
        r#"val b = $BUILDER; Map($HEAP -> "$Gg").foreach { case (k, v) => b.config(k, v) }"#,
        r#"(Map($HEAP -> "64g") + ($HEAP -> "$Gg")).foldLeft($BUILDER)((b, p) => b.config(p._1, p._2))"#,
        r#"val b = $BUILDER; for ((k, v) <- Seq($HEAP -> (Sizes.Gb + "g"))) b.config(k, v)"#,
        r#"val b = $BUILDER; args(0) match { case "a" => b.config($HEAP, "$Gg"); case _ => }"#,
        r#"Seq("spark-submit", "--master", "yarn", "--executor-memory", "$Gg", "a.jar").!"#,
        r#"new Runner($G).start()"#,
    ] {
        let sizes = "object Sizes { val Gb = $G }";
        let runner = r#"class Runner(gb: Int) { def start() = $BUILDER.config($HEAP, s"${gb}g") }"#;
        let main =
            format!("object Main {{ def main(args: Array[String]): Unit = {{\n{body}\n}} }}");
        assert_size_checked("Main.scala", &format!("{sizes}\n{runner}\n{main}"));
    }
}

#[test]
fn follows_hadoop_configuration_into_job() {
    let code = r#"import org.apache.hadoop.mapreduce.{Job, MRJobConfig}
        object Compact {
          def main(args: Array[String]): Unit = {
            val conf = new Configuration()
            conf.setInt(MRJobConfig.MAP_MEMORY_MB, 2048)
            val job = Job.getInstance(conf, "compact")
            job.getConfiguration.set("mapreduce.map.java.opts", "-Xmx2g")
            job.waitForCompletion(true)
          }
        }"#;
    create_project("Compact.scala", code).assert_findings(&[HEAP], &["container of 2048"]);
}

#[test]
fn reads_settings_of_imported_module() {
    create_code(
        "job.py",
        "from sizes import SIZES\ndef create():\n  return $BUILDER.config(map=SIZES)",
    )
    .with_file("sizes.py", "SIZES = {'spark.executor.memory': '9g'}")
    .assert_findings(&[MAXIMUM], &["sizes.py"]);
}

#[test]
fn ignores_unknown_values_and_other_calls() {
    for code in [
        "$BUILDER.config($HEAP, os.environ.get('HEAP', '9g'))",
        "def create(size='9g'):\n  return $BUILDER.config($HEAP, size)",
        "size = '9g'\nif small():\n  size = '1g'\n$BUILDER.config($HEAP, size)",
        "$BUILDER.config($HEAP, f'{9 / 2:.0f}g')",
        "SparkSession.builder.config($HEAP, '9g').master('local')\n$BUILDER.getOrCreate()",
        "spark = $BUILDER.getOrCreate()\nspark.conf.set($HEAP, '9g')",
        "print(conf.get($HEAP, '1.5g'), $HEAP, '1.5g')",
        "HELP = {$HEAP: 'The heap of an executor'}",
        "parser.add_argument('--executor-memory', '1.5g')\nNAMES = ['--driver-memory', 'driver']",
        "def recurse(b):\n  return recurse(b.config($HEAP, size()))",
    ] {
        assert_eq!(create_code("job.py", code).lints(&[]), [""; 0], "{code}");
    }
}

#[test]
fn formats_a_fraction_unless_it_has_a_specifier() {
    let create = |field| {
        let code = format!("GB = 15 / 2\nSparkConf().set('spark.executor.memory', f'{field}g')");
        create_project("job.py", &code)
    };
    create("{GB}").assert_findings(&[INVALID], &["7.5g"]);
    create("{GB:.0f}").assert_findings(&[], &[]);
}
