
// The page: its data, the filter and the theme.

const overview = JSON.parse(document.querySelector("script.overview").textContent);
const cells = Array.from(document.querySelectorAll("script.cell"), (block) =>
  Object.assign(JSON.parse(block.textContent), { block }),
);
const filter = document.getElementById("filter");
const chosenLooks = new Set();

// A term such as `tier=spr` must hold exactly. Any other may be part of what the grid says of a cell.
function holds(cell, term) {
  const [name, value] = term.split(/=(.*)/);
  const stated = Object.entries({ suite: cell.suite, ...cell.axes }).find(([key]) => key.toLowerCase() === name);
  if (value && stated) return stated[1].toLowerCase() === value;
  cell.words ??= visible([cell.id, cell.look, cell.reason, cell.evidence, cell.waiver && "waived"].join(" ")).toLowerCase();
  return cell.words.includes(term);
}

function matchingCells() {
  const terms = filter.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
  return cells.filter((cell) => (!chosenLooks.size || chosenLooks.has(cell.look)) && terms.every((term) => holds(cell, term)));
}

function listCard(title, items, draw) {
  return items.length > 0 && el("section", { class: "wide" }, el("h2", {}, title), list(items, 8, draw));
}

function troubleLine(cell) {
  const link = el("button", { class: "link", type: "button", click: () => openCell(cell) }, cell.id);
  return [verdictOf(cell), link, el("span", { class: "line quiet" }, cell.reason?.split("\n")[0])];
}

function blockerLine({ kind, subject, reason, remedy }) {
  return [badge("failed", kind), el("span", {}, el("b", {}, subject), `: ${reason.split("\n")[0]}. `, quiet(`To clear: ${remedy}`))];
}

function waiverLine({ cells: selectors, terms, effect }) {
  return el("span", {}, el("b", {}, selectors), `, ${terms}. `, quiet(`It ${effect}.`));
}

function draw() {
  const matching = matchingCells();
  const shown = new Set(matching);
  const worstFirst = Object.keys(overview.tally);
  const troubled = matching.filter((cell) => cell.look !== "passed");
  troubled.sort((a, b) => worstFirst.indexOf(a.look) - worstFirst.indexOf(b.look));
  const cards = [
    listCard("Not green", troubled, troubleLine),
    listCard("Other blockers", overview.blockers, blockerLine),
    listCard("Waivers", overview.waivers, waiverLine),
    listCard("Notes", overview.notes, (note) => el("span", {}, note)),
    ...overview.tables.map((grid) => gridCard(grid, cells, shown)),
  ];
  const main = document.querySelector("main");
  main.replaceChildren(el("div", { class: "cards" }, cards));
  // Of whole suites: what the filter hides must not be called "never ran".
  const suites = new Set(matching.map((cell) => cell.suite));
  drawCoverage(main, overview.coverage, cells, suites);
  const groups = evidenceGroups(cells.filter((cell) => suites.has(cell.suite)), overview.tables);
  const hasFeatures = (judged) => Object.keys(judged.covered).length || judged.uncovered.length || judged.required.length;
  drawEvidence(main, "What ran, and what never did", groups, hasFeatures, featureCard);
  drawEvidence(main, "Each input, on each value", groups, (judged) => judged.cases.length, caseCard);
  const counts = `${wholeNumber(matching.length)} of ${wholeNumber(cells.length)} cells`;
  document.getElementById("matches").textContent = matching.length === cells.length ? "" : counts;
}

function lookButton([look, count]) {
  function click(event) {
    if (!chosenLooks.delete(look)) chosenLooks.add(look);
    event.currentTarget.setAttribute("aria-pressed", chosenLooks.has(look));
    draw();
  }
  const attributes = { type: "button", "aria-pressed": false, "data-look": look, click };
  return el("button", attributes, badge(look, `${wholeNumber(count)} ${look}`));
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  const button = document.getElementById("theme");
  button.textContent = isDark ? "Light theme" : "Dark theme";
  button.onclick = () => setTheme(!isDark);
}

function openLinkedCell() {
  const linked = location.hash && cells.find((cell) => `#${encodeURIComponent(cell.slug.toWellFormed())}` === location.hash);
  if (linked) openCell(linked);
}

function focusFilter(event) {
  if (event.key !== "/" || dialog.open || event.target.matches("input")) return;
  event.preventDefault();
  filter.select();
}

function start() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  setTheme(prefersDark.matches);
  const look = overview.passes ? "passed" : "failed";
  const gate = document.getElementById("gate");
  gate.dataset.look = look;
  gate.textContent = `${SIGNS[look]} ${overview.gate}`;
  document.title = `${overview.gate} · proofmatrix`;
  document.getElementById("headline").textContent = overview.headline;
  document.getElementById("looks").append(...Object.entries(overview.tally).map(lookButton));
  filter.addEventListener("input", draw);
  addEventListener("keydown", focusFilter);
  addEventListener("hashchange", openLinkedCell);
  draw();
  openLinkedCell();
}

start();
