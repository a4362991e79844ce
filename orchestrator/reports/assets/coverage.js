
// These tables show kernels or shaders against the values of their axis, with those that never ran first.

const UNITS_AT_ONCE = 25;
// What was typed into each table's search box. It outlives the table, which the page's filter draws again.
const unitSearches = new Map();

function aboutUnit(row) {
  return [row.file, row.sets?.join(" "), row.accepted ? "accepted" : row.required && "required"].filter(Boolean).join(" · ");
}

function unitWords(row) {
  row.words ??= visible([row.name, row.file, row.sets, row.test, row.mutants, row.blocks?.map(([kind]) => kind)].join(" ")).toLowerCase();
  return row.words;
}

function hasUnit(units, term) {
  const isInGrid = (grid) => grid.lines.some((line) => line.name.toLowerCase().includes(term));
  return units.rows.some((row) => unitWords(row).includes(term)) || units.grids.some(isInGrid);
}

// What blocks is named here, since this column stays in sight while a wide table scrolls.
function unitHeading(units, row) {
  const blocks = row.blocks?.map(([kind]) => [badge("failed", kind), " "]);
  const name = el("button", { class: "link", type: "button", tabindex: -1, click: () => openUnit(units, row) }, row.name ?? "");
  return el("th", { scope: "row" }, name, blocks, el("small", { class: "quiet" }, aboutUnit(row)));
}

function runWords([, passed, words]) {
  return passed ? words : `${words}, not passed`;
}

function unitRun(row, run, cellsBySlug) {
  if (!run) return el("td", {});
  const [slug, passed] = run;
  const [cell, look] = [cellsBySlug.get(slug), passed ? "passed" : "unproven"];
  return el("td", {}, tile(cell, look, `${row.name} in ${cell.id}`, badge(look, runWords(run))));
}

function unitOutcome(row) {
  if (!row.runs) {
    const advice = row.couldRunAt && quiet(` ${row.couldRunAt[0]} can run it`);
    return [badge(row.required && !row.accepted ? "failed" : "never", "never ran"), advice];
  }
  const share = row.share && el("b", {}, `${row.share} `);
  const words = row.fates ? `mutants: ${row.mutants}` : row.mutants;
  const mutants = row.mutants && [badge(row.mutants === "caught" ? "passed" : "unproven", words), " "];
  return [share, mutants, row.test, row.command && el("small", { class: "quiet" }, row.command)];
}

function unitRows(units, terms, cellsBySlug) {
  const rows = units.rows.filter((row) => terms.every((term) => unitWords(row).includes(term)));
  if (!rows.length) return [el("p", { class: "note quiet" }, `No ${units.noun} matches.`)];
  const draw = (row) => {
    const runs = units.values.map((_, n) => unitRun(row, row.runs?.[n], cellsBySlug));
    return el("tr", {}, unitHeading(units, row), runs, el("td", {}, unitOutcome(row)));
  };
  const headings = [units.noun, ...units.values, "in all, and first reached by"];
  const head = el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text))));
  const body = el("tbody", { keydown: moveWithinTable, focusin: keepOneTabStop });
  const more = inBatches(body, rows, UNITS_AT_ONCE, draw);
  body.querySelector("button")?.setAttribute("tabindex", 0);
  return [el("div", { class: "scroll" }, el("table", { class: "grid dense" }, head, body)), more];
}

function unitPlace(name, place, cellsBySlug) {
  if (!place) return el("td", {});
  if (!place.count) return el("td", {}, place.missing ? badge("failed", "required") : el("span", { class: "quiet unused" }, "unused"));
  const look = place.passed ? "passed" : "unproven";
  const mark = badge(look, place.passed ? `${place.count}` : `${place.count}, not passed`);
  return el("td", {}, tile(cellsBySlug.get(place.slug), look, `${name} is used by ${place.users}`, mark));
}

// A grid is drawn when it is opened, since a suite may have many and each has hundreds of places.
function unitGrid(units, grid, sought, cellsBySlug) {
  const holder = el("div", { class: "scroll" });
  const drawLine = ({ name, places }) => {
    const drawn = places.map((place, n) => unitPlace(`${name}:${grid.columns[n]}`, place, cellsBySlug));
    const users = [...new Set(places.map((place) => place?.users).filter(Boolean))].join("; ");
    return el("tr", {}, el("th", { scope: "row" }, name), drawn, el("td", { class: "quiet" }, users));
  };
  const toggle = () => {
    if (holder.firstChild) return;
    const headings = [units.noun, ...grid.columns, "used by"].map((text) => el("th", { scope: "col" }, text));
    const lines = grid.lines.filter(({ name }) => sought.every((term) => name.toLowerCase().includes(term)));
    const body = el("tbody", { keydown: moveWithinTable, focusin: keepOneTabStop }, lines.map(drawLine));
    body.querySelector(".tile")?.setAttribute("tabindex", 0);
    holder.append(el("table", { class: "grid dense" }, el("thead", {}, el("tr", {}, headings)), body));
  };
  return el("details", { toggle }, el("summary", {}, grid.value, quiet(` ${grid.headline}`)), holder);
}

function unitGridsCard(units, sought, cellsBySlug) {
  const title = el("h2", {}, units.suite, quiet(` by ${units.axis}: ${units.headline}`));
  const note = el("p", { class: "note quiet" }, "A number counts the tests that use it. A blank is not allowed there.");
  const grids = units.grids.map((grid) => unitGrid(units, grid, sought, cellsBySlug));
  grids[0].open = true;
  return el("section", { class: "wide units", "data-suite": units.suite }, title, note, grids);
}

// `terms` are those of the page's filter that found no cell by its own words.
function unitCard(units, terms, cellsBySlug) {
  const sought = terms.filter((term) => hasUnit(units, term));
  if (units.grids.length) return unitGridsCard(units, sought, cellsBySlug);
  const key = `${units.suite} ${units.axis}`;
  const label = `Search the ${units.noun}s of ${units.suite} by name`;
  const holder = el("div", {});
  const typed = () => termsOf(unitSearches.get(key) ?? "");
  const show = () => holder.replaceChildren(...unitRows(units, [...sought, ...typed()], cellsBySlug));
  const input = (event) => {
    unitSearches.set(key, event.target.value);
    show();
  };
  const search = el("input", { type: "search", "aria-label": label, placeholder: label, spellcheck: false, input });
  search.value = unitSearches.get(key) ?? "";
  show();
  const title = el("h2", {}, units.suite, quiet(` by ${units.axis}: ${units.headline}`));
  const rest = `${wholeNumber(units.leftOut)} more are listed by proofmatrix coverage.`;
  const note = units.leftOut > 0 && el("p", { class: "note quiet" }, rest);
  return el("section", { class: "wide units", "data-suite": units.suite }, title, search, holder, note);
}

function drawCoverage(main, { tables, unreadable }, cells, suites, terms) {
  const chosen = tables.filter((units) => suites.has(units.suite));
  if (!chosen.length && !unreadable.length) return;
  const cellsBySlug = new Map(cells.map((cell) => [cell.slug, cell]));
  // The grids of operators are long, so they come last.
  chosen.sort((a, b) => Math.sign(a.grids.length) - Math.sign(b.grids.length));
  const nouns = new Intl.ListFormat("en-GB").format(new Set(chosen.map((units) => `${units.noun}s`))) || "units";
  const lost = `The detail of ${unreadable.join(", ")} cannot be read, so what ran there is left out.`;
  const cards = el("div", { class: "cards" });
  main.append(el("h2", {}, `Which ${nouns} ran`));
  if (unreadable.length) main.append(el("p", {}, badge("error", lost)));
  main.append(cards, inBatches(cards, chosen, TABLES_AT_ONCE, (units) => unitCard(units, terms, cellsBySlug)));
}
