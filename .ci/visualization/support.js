// Creates a temporary workspace, and starts the binary and the browser.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { chromium } = require("playwright-core");

/** Calls with metacharacters of HTML, DOT or Mermaid. Each is short enough not to be abbreviated. */
const SPECIAL_CHARACTER_CALLS = [
  'map(f("<u>a</u> &lt; & b"))',
  'map(f("</script><img src=x>"))',
  'map(f(r"\\N \\l \\G \\\\ {a|b}"))',
  'map(f("**a** _b_ `c` #35; ]"))',
  'map(f("%%{init}%% $$x$$ -->"))',
  'map(f("fa:fa-car 合計 é"))',
  'map(f("style a:#b; www.a.test"))',
];

function createWorkspace() {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "lineage-visualization-"));
  process.on("exit", () => fs.rmSync(directory, { recursive: true }));
  const broken = fs.readFileSync("fixtures/boosting/src/main.rs", "utf8");
  const action = "let rows = predictions.count();";
  const files = {
    "broken.rs": broken,
    "repaired.rs": broken.replace(action, "").replace("previous.unpersist", `${action} $&`),
    "doubling.rs": `use polars::prelude::*;
      fn run(mut links: LazyFrame, hops: usize) {
          for _ in 0..hops { links = links.clone().inner_join(links, col("to"), col("from")); }
      }`,
    "escaping.rs": `use rdd::Rdd;
      fn run(mut rows: Rdd<u64>, items: &[u64]) {
          for _ in items {\n${SPECIAL_CHARACTER_CALLS.map((call) => `rows = rows.${call};\n`).join("")}}
      }`,
  };
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(directory, name), text);
  const run = (...args) =>
    execFileSync(process.env.CARGO_LINEAGE, args, { cwd: directory, encoding: "utf8", stdio: "pipe" });
  return { directory, files: Object.keys(files), run };
}

const launchBrowser = () => chromium.launch({ executablePath: process.env.CHROMIUM });

module.exports = { SPECIAL_CHARACTER_CALLS, launchBrowser, createWorkspace };
