// Tests the HTML report, opened from a file with the network disabled.
const assert = require("node:assert/strict");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { SPECIAL_CHARACTER_CALLS, launchBrowser, createWorkspace } = require("./support");

const { directory, run } = createWorkspace();
run("report", "-o", "page.html");
const url = pathToFileURL(path.join(directory, "page.html")).href;
let browser;

before(async () => (browser = await launchBrowser()));
after(() => browser.close());

/** Runs `body` on a new page, which must cause no error, console message or further request. */
function testPage(name, options, body) {
  test(name, async () => {
    const page = await browser.newPage({ offline: true, ...options });
    const unexpectedEvents = [];
    page.on("pageerror", (error) => unexpectedEvents.push(error.message));
    page.on("console", (message) => unexpectedEvents.push(message.text()));
    page.on("request", (request) => request.url() === url || unexpectedEvents.push(request.url()));
    await page.goto(url);
    await body(page);
    assert.deepEqual(unexpectedEvents, []);
  });
}

async function listVisibleFiles(page) {
  const locations = await page.locator("td.location:visible").allTextContents();
  return locations.map((location) => location.split(".")[0]);
}

testPage("the filter narrows the table", {}, async (page) => {
  assert.deepEqual(await listVisibleFiles(page), ["doubling", "broken", "escaping", "repaired"]);
  await page.getByLabel("Filter").fill("RDD predic");
  assert.deepEqual(await listVisibleFiles(page), ["broken", "repaired"]);
  await page.getByLabel("Verdict").selectOption("truncated");
  assert.deepEqual(await listVisibleFiles(page), ["repaired"]);
  await page.getByLabel("Filter").fill("polars");
  assert.deepEqual(await listVisibleFiles(page), []);
  assert.equal(await page.getByRole("status").textContent(), "0 of 4");
});

testPage("the keyboard reaches a value's source, graph and plot", {}, async (page) => {
  await page.keyboard.type("/repaired");
  const shown = page.locator("#values :is(.source, .lineage, .plot):visible");
  assert.equal(await shown.count(), 0);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  assert.equal(await shown.count(), 3);
  assert.equal(await page.getByRole("button", { expanded: true }).textContent(), "predictions");
  await page.keyboard.press("Space");
  assert.equal(await shown.count(), 0);
});

testPage("a link in the summary expands its finding", {}, async (page) => {
  const finding = page.locator("#finding-2");
  assert.equal(await finding.isVisible(), false);
  await page.locator("#overview a").nth(2).click();
  await finding.waitFor();
});

testPage("source text is escaped", {}, async (page) => {
  const source = (await page.locator("#values .source").allTextContents()).join("");
  for (const call of SPECIAL_CHARACTER_CALLS) assert.ok(source.includes(call), call);
  assert.equal(await page.locator("main :is(u, img, script)").count(), 0);
});

testPage("everything is shown without scripts", { javaScriptEnabled: false }, async (page) => {
  assert.equal(await page.locator("#values .plot:visible").count(), 4);
});

testPage("a narrow window has no horizontal overflow", { viewport: { width: 400, height: 800 } }, async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
});

for (const colorScheme of ["light", "dark"]) {
  testPage(`the page and its graphs are ${colorScheme}`, { colorScheme }, async (page) => {
    const isLight = (selector, property) =>
      page.$eval(selector, (it, name) => getComputedStyle(it)[name].match(/\d+/)[0] > 128, property);
    const backgrounds = [await isLight("body", "backgroundColor"), await isLight(".node rect", "fill")];
    const foregrounds = [await isLight("body", "color"), await isLight("text.operation", "fill")];
    const light = colorScheme === "light";
    assert.deepEqual([backgrounds, foregrounds], [[light, light], [!light, !light]]);
  });
}
