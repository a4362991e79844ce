
// These tables show kernels or shaders against the values of their axis, with those that never ran first.

const UNITS_AT_ONCE = 25;
// What was typed into each table's search box. It outlives the table, which the page's filter draws again.
const unitSearches = new Map();

function unitHeading(row) {
  const about = [row.file, row.sets?.join(" "), row.required && "required"].filter(Boolean).join(" · ");
  return el("th", { scope: "row" }, el("span", {}, row.name ?? ""), el("small", { class: "quiet" }, about));
}

function unitRun(row, run, cellsBySlug) {
  if (!run) return el("td", {});
  const [slug, passed, words] = run;
  const [cell, look] = [cellsBySlug.get(slug), passed ? "passed" : "unproven"];
  const mark = badge(look, passed ? words : `${words}, not passed`);
  return el("td", {}, tile(cell, look, `${row.name} in ${cell.id}`, mark));
}

function unitOutcome(row) {
  if (!row.runs) {
    const advice = row.couldRunAt && quiet(` ${row.couldRunAt[0]} can run it`);
    return el("td", {}, badge(row.required ? "failed" : "never", "never ran"), advice);
  }
  const share = row.share && el("b", {}, `${row.share} `);
  const mutants = row.mutants && [badge(row.mutants === "caught" ? "passed" : "unproven", `mutants: ${row.mutants}`), " "];
  return el("td", {}, share, mutants, row.test, row.command && el("small", { class: "quiet" }, row.command));
}

function unitRows(units, search, cellsBySlug) {
  const terms = search.toLowerCase().split(/\s+/).filter(Boolean);
  const words = (row) => (row.words ??= visible([row.name, row.file, row.sets, row.test, row.mutants].join(" ")).toLowerCase());
  const rows = units.rows.filter((row) => terms.every((term) => words(row).includes(term)));
  if (!rows.length) return [el("p", { class: "note quiet" }, `No ${units.noun} matches.`)];
  const draw = (row) => {
    const runs = units.values.map((_, n) => unitRun(row, row.runs?.[n], cellsBySlug));
    return el("tr", {}, unitHeading(row), runs, unitOutcome(row));
  };
  const headings = [units.noun, ...units.values, "in all, and first reached by"];
  const head = el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text))));
  const body = el("tbody", { keydown: moveWithinTable, focusin: keepOneTabStop });
  const more = inBatches(body, rows, UNITS_AT_ONCE, draw);
  body.querySelector(".tile")?.setAttribute("tabindex", 0);
  return [el("div", { class: "scroll" }, el("table", { class: "grid dense" }, head, body)), more];
}

function unitPlace(name, place, cellsBySlug) {
  if (!place) return el("td", {});
  if (!place.count) return el("td", {}, place.missing ? badge("failed", "required") : quiet("unused"));
  const look = place.passed ? "passed" : "unproven";
  const mark = badge(look, place.passed ? `${place.count}` : `${place.count}, not passed`);
  return el("td", {}, tile(cellsBySlug.get(place.slug), look, `${name} is used by ${place.users}`, mark));
}

// A grid is drawn when it is opened, since a suite may have many and each has hundreds of places.
function unitGrid(units, grid, cellsBySlug) {
  const holder = el("div", { class: "scroll" });
  const drawLine = ({ name, places }) => {
    const drawn = places.map((place, n) => unitPlace(`${name}:${grid.columns[n]}`, place, cellsBySlug));
    const users = [...new Set(places.map((place) => place?.users).filter(Boolean))].join("; ");
    return el("tr", {}, el("th", { scope: "row" }, name), drawn, el("td", { class: "quiet" }, users));
  };
  const toggle = () => {
    if (holder.firstChild) return;
    const headings = [units.noun, ...grid.columns, "used by"].map((text) => el("th", { scope: "col" }, text));
    const body = el("tbody", { keydown: moveWithinTable, focusin: keepOneTabStop }, grid.lines.map(drawLine));
    body.querySelector(".tile")?.setAttribute("tabindex", 0);
    holder.append(el("table", { class: "grid dense" }, el("thead", {}, el("tr", {}, headings)), body));
  };
  return el("details", { toggle }, el("summary", {}, grid.value, quiet(` ${grid.headline}`)), holder);
}

function unitGridsCard(units, cellsBySlug) {
  const title = el("h2", {}, units.suite, quiet(` by ${units.axis}: ${units.headline}`));
  const note = el("p", { class: "note quiet" }, "A number counts the tests that use it. A blank is not allowed there.");
  const grids = units.grids.map((grid) => unitGrid(units, grid, cellsBySlug));
  grids[0].open = true;
  return el("section", { class: "wide units" }, title, note, grids);
}

function unitCard(units, cellsBySlug) {
  if (units.grids.length) return unitGridsCard(units, cellsBySlug);
  const key = `${units.suite} ${units.axis}`;
  const label = `Search the ${units.noun}s of ${units.suite} by name`;
  const holder = el("div", {});
  const show = () => holder.replaceChildren(...unitRows(units, unitSearches.get(key) ?? "", cellsBySlug));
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
  return el("section", { class: "wide units" }, title, search, holder, note);
}

function drawCoverage(main, { tables, unreadable }, cells, suites) {
  const chosen = tables.filter((units) => suites.has(units.suite));
  if (!chosen.length && !unreadable.length) return;
  const cellsBySlug = new Map(cells.map((cell) => [cell.slug, cell]));
  const nouns = [...new Set(chosen.map((units) => `${units.noun}s`))].join(" and ") || "units";
  const lost = `The detail of ${unreadable.join(", ")} cannot be read, so what ran there is left out.`;
  const cards = el("div", { class: "cards" });
  main.append(el("h2", {}, `Which ${nouns} ran`));
  if (unreadable.length) main.append(el("p", {}, badge("error", lost)));
  main.append(cards, inBatches(cards, chosen, TABLES_AT_ONCE, (units) => unitCard(units, cellsBySlug)));
}
