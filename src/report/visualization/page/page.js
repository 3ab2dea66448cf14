const filter = document.getElementById("filter");
const verdict = document.getElementById("verdict");
const values = [...document.querySelectorAll("#values tbody")];

function applyFilter() {
  const terms = filter.value.toLowerCase().split(/\s+/);
  for (const value of values) {
    const cells = [...value.rows[0].cells].map((cell) => cell.textContent.toLowerCase());
    const matches = terms.every((term) => cells.some((cell) => cell.includes(term)));
    value.hidden = !matches || !["", value.dataset.verdict].includes(verdict.value);
  }
  const matchCount = values.filter((value) => !value.hidden).length;
  document.getElementById("match-count").value = `${matchCount} of ${values.length}`;
}

for (const { rows: [heading, details] } of values) {
  heading.addEventListener("click", () => {
    // Selecting text in the row does not toggle it.
    if (!getSelection().isCollapsed && heading.contains(getSelection().anchorNode)) return;
    details.hidden = !details.hidden;
    heading.querySelector("button").ariaExpanded = !details.hidden;
  });
}

if (filter) {
  filter.addEventListener("input", applyFilter);
  verdict.addEventListener("input", applyFilter);
  // A browser may restore the fields when the page is reloaded.
  addEventListener("pageshow", applyFilter);
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== filter && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      filter.focus();
    }
  });
}
