// Graphviz, Mermaid and our own SVG must show the same nodes and edges, and unchanged source text.
const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const { after, before, test } = require("node:test");
const { SPECIAL_CHARACTER_CALLS, launchBrowser, createWorkspace } = require("./support");

const { files, run } = createWorkspace();
let browser, page;

before(async () => {
  browser = await launchBrowser();
  page = await browser.newPage({ offline: true });
  await page.addScriptTag({ path: require.resolve("mermaid/dist/mermaid.min.js") });
});
after(() => browser.close());

/** Returns the number of elements in `svg` that match each of `selectors`, and its text content. */
const inspectSvg = (svg, selectors) =>
  page.evaluate(
    ([svg, selectors]) => {
      document.body.innerHTML = svg;
      const counts = selectors.map((selector) => document.querySelectorAll(selector).length);
      return { counts, text: document.body.textContent.replaceAll("\u00a0", " ") };
    },
    [svg, selectors],
  );

const FORMATS = {
  svg: (source) => inspectSvg(source, [".node", ".iteration", ".edge"]),
  dot(source) {
    const { status, stdout, stderr } = spawnSync("dot", ["-Tsvg"], { input: source, encoding: "utf8" });
    assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
    return inspectSvg(stdout, [".node", ".cluster", ".edge"]);
  },
  async mermaid(source) {
    const { svg } = await page.evaluate((source) => mermaid.render("drawn", source), source);
    const edges = ".flowchart-link:not(.edge-thickness-invisible)";
    return inspectSvg(svg, ['.node:not([data-id="caption"])', ".cluster", edges]);
  },
};

for (const file of files) {
  for (const iterationCount of ["1", "4", "500"]) {
    test(`${file} for ${iterationCount} iterations`, async () => {
      let expected;
      for (const [format, render] of Object.entries(FORMATS)) {
        const { counts, text } = await render(run("graph", file, "--passes", iterationCount, "--format", format));
        assert.ok(counts.every((count) => count > 0), `${format}: ${counts}`);
        assert.deepEqual(counts, (expected ??= counts), format);
        for (const call of file === "escaping.rs" ? SPECIAL_CHARACTER_CALLS : []) {
          assert.ok(text.includes(call), `${format} does not show ${call}`);
        }
      }
    });
  }
}
