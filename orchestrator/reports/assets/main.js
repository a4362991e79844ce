
// This file reads the page's data, and handles the filter and the theme.

const overview = JSON.parse(document.querySelector("script.overview").textContent);
const cells = Array.from(document.querySelectorAll("script.cell"), (block) =>
  Object.assign(JSON.parse(block.textContent), { block }),
);
const filter = document.getElementById("filter");
const chosenLooks = new Set();

const cellsById = new Map(cells.map((cell) => [cell.id, cell]));
for (const blocker of overview.blockers) {
  blocker.cell = !blocker.suite && blocker.kind !== "expired" && cellsById.get(blocker.subject);
  if (blocker.cell) blocker.cell.blocker = blocker;
}

// Reading a cell's cases takes time, so it is done only once the filter needs them.
function wordsOfCases(cell) {
  const record = recordOf(cell);
  return record ? [record.passedNames, record.cases.map(([name, , , ...said]) => [name, said])].flat(3) : [];
}

// A term such as `tier=spr` must hold exactly. Any other may be part of what the page says of a cell or its cases.
function holds(cell, term) {
  const [name, value] = term.split(/=(.*)/);
  const stated = Object.entries({ suite: cell.suite, ...cell.axes }).find(([key]) => key.toLowerCase() === name);
  if (value && stated) return stated[1].toLowerCase() === value;
  const searchable = (parts) => visible(parts.filter(Boolean).join(" ")).toLowerCase();
  cell.words ??= searchable([cell.id, verdictWords(cell), cell.reason, cell.evidence]);
  if (cell.words.includes(term)) return true;
  cell.caseWords ??= searchable(wordsOfCases(cell));
  return cell.caseWords.includes(term);
}

function hasFeature(cell, term) {
  const names = (cell.judged ?? []).flatMap((judged) => [...Object.keys(judged.covered), ...judged.required]);
  return names.some((name) => name.toLowerCase().includes(term));
}

// A term that names a kernel or shader selects its whole suite, since the cells that did not run it matter too.
function cellsWith(term) {
  const suites = new Set(overview.coverage.tables.filter((units) => hasUnit(units, term)).map((units) => units.suite));
  return new Set(cells.filter((cell) => suites.has(cell.suite) || hasFeature(cell, term) || holds(cell, term)));
}

// A browser may refuse storage to a page that it reads from a file.
function remembered(storage, key, value) {
  try {
    return value === undefined ? window[storage].getItem(key) : window[storage].setItem(key, value);
  } catch {
    return null;
  }
}

function setFilter(text) {
  filter.value = text;
  draw();
}

// Returns the card that the filter's words point to, if that is not the first.
function draw() {
  remembered("sessionStorage", location.pathname, JSON.stringify([filter.value, ...chosenLooks]));
  const terms = termsOf(filter.value.replace(/(?<=\w)\s*=\s*(?=\w)/g, "="));
  const isChosen = (cell) => !chosenLooks.size || chosenLooks.has(cell.look);
  // A kernel's name may well hold a word such as `gemm` or `failed`, which is then meant for the cells.
  const namesCells = (term) => cells.some((cell) => `${cell.id} ${verdictWords(cell)}`.toLowerCase().includes(term));
  const aboutCode = terms.filter((term) => !term.includes("=") && !namesCells(term));
  const found = new Map(aboutCode.map((term) => [term, cellsWith(term)]));
  const matching = cells.filter((cell) => isChosen(cell) && terms.every((term) => found.get(term)?.has(cell) ?? holds(cell, term)));
  const shown = new Set(matching);
  const blockers = matchingBlockers(shown, terms);
  const isEmptied = cells.length > 0 && !matching.length && !blockers.length;
  const cards = [
    isEmptied && el("section", { class: "wide nothing" }, "No cell, case or message matches the filter."),
    attentionCards(matching, blockers),
    overview.tables.map((grid) => gridCard(grid, cells, shown)),
  ];
  const main = document.querySelector("main");
  main.replaceChildren(el("div", { class: "cards" }, cards));
  // The tables below cover whole suites, so that what the filter hides is not called "never ran".
  const suites = new Set(matching.map((cell) => cell.suite));
  drawCoverage(main, overview.coverage, cells, suites, aboutCode);
  const groups = evidenceGroups(cells.filter((cell) => suites.has(cell.suite)), overview.tables);
  const hasFeatures = (judged) => Object.keys(judged.covered).length || judged.uncovered.length || judged.required.length;
  drawEvidence(main, "What ran, and what never did", groups, hasFeatures, featureCard);
  drawEvidence(main, "Each input, on each value", groups, (judged) => judged.cases.length, caseCard);
  const counts = `${wholeNumber(matching.length)} of ${wholeNumber(cells.length)} cells`;
  document.getElementById("matches").textContent = matching.length === cells.length ? "" : counts;
  const inUnits = overview.coverage.tables.find((units) => suites.has(units.suite) && aboutCode.some((term) => hasUnit(units, term)));
  if (inUnits) return [...main.querySelectorAll(".units")].find((card) => card.dataset.suite === inUnits.suite);
  return aboutCode.some((term) => matching.some((cell) => hasFeature(cell, term))) ? main.querySelector(".features") : null;
}

function drawAndScroll() {
  const card = draw();
  if (card) card.scrollIntoView();
  else if (scrollY > 0) document.querySelector("main").scrollIntoView();
}

function lookButton([look, words]) {
  function click(event) {
    if (!chosenLooks.delete(look)) chosenLooks.add(look);
    event.currentTarget.setAttribute("aria-pressed", chosenLooks.has(look));
    drawAndScroll();
  }
  const attributes = { type: "button", "aria-pressed": chosenLooks.has(look), "data-look": look, click };
  return el("button", attributes, badge(look, words));
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  const button = document.getElementById("theme");
  button.textContent = isDark ? "Light theme" : "Dark theme";
  button.onclick = () => {
    remembered("localStorage", "proofmatrix-theme", isDark ? "light" : "dark");
    setTheme(!isDark);
  };
}

function focusFilter(event) {
  if (event.key !== "/" || dialog.open || event.target.matches("input")) return;
  event.preventDefault();
  filter.select();
}

function start() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  function followTheme() {
    const chosen = remembered("localStorage", "proofmatrix-theme");
    setTheme(chosen ? chosen === "dark" : prefersDark.matches);
  }
  prefersDark.addEventListener("change", followTheme);
  followTheme();
  const [typed, ...looks] = JSON.parse(remembered("sessionStorage", location.pathname) ?? '[""]');
  looks.filter((each) => each in overview.tally).forEach((each) => chosenLooks.add(each));
  const look = overview.passes ? "passed" : "failed";
  const gate = document.getElementById("gate");
  gate.dataset.look = look;
  gate.textContent = `${SIGNS[look]} ${overview.gate}`;
  document.title = [overview.gate, overview.project, "proofmatrix"].filter(Boolean).join(" · ");
  const commit = overview.commit && `commit ${overview.commit.slice(0, 12)}`;
  const date = overview.lastRun && `last run on ${overview.lastRun.slice(0, 16).replace("T", " at ")} UTC`;
  document.getElementById("project").append(el("span", {}, [overview.project, commit, date].filter(Boolean).join(" · ")));
  document.getElementById("headline").textContent = overview.headline;
  document.getElementById("looks").append(...Object.entries(overview.tally).map(lookButton));
  filter.addEventListener("input", drawAndScroll);
  addEventListener("focusin", keepInSight);
  const tools = document.getElementById("tools");
  new ResizeObserver(() => document.documentElement.style.setProperty("--tools", `${tools.offsetHeight}px`)).observe(tools);
  addEventListener("keydown", focusFilter);
  addEventListener("popstate", followAddress);
  setFilter(typed);
  followAddress();
}

start();
