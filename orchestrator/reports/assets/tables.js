
// These tables show the grid of cells, and each axis's evidence by value. Nothing here knows an axis by name.

const TILES_AT_ONCE = 1000;
const TABLES_AT_ONCE = 12;
const WORST_CASE_FIRST = ["failed", "error", "notrun", "skipped", "xfailed", "passed"];
const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

// `rows` holds a heading and a function for each: from a column's number to its tile, if it has one.
function table(corner, columns, rows, kind = "") {
  const breakable = (heading) => heading.split(/(?=\+)/).map((part) => [el("wbr", {}), part]);
  const headings = columns.map((heading) => el("th", { scope: "col" }, breakable(heading)));
  const body = el("tbody", { keydown: moveWithinTable, focusin: keepOneTabStop });
  const more = inBatches(body, rows, Math.ceil(TILES_AT_ONCE / Math.max(columns.length, 5)), ([heading, tileAt]) =>
    el("tr", {}, el("th", { scope: "row" }, el("span", {}, heading)), columns.map((_, n) => el("td", {}, tileAt(n)))),
  );
  body.querySelector(".tile")?.setAttribute("tabindex", 0);
  const head = el("thead", {}, el("tr", {}, el("th", { scope: "col" }, corner), headings));
  const whole = el("table", { class: `grid ${kind}`, style: `--columns: ${columns.length}` }, head, body);
  return [el("div", { class: "scroll" }, whole), more];
}

function tile(cell, look, title, ...children) {
  const attributes = { class: "tile", type: "button", tabindex: -1, "data-look": look, title };
  return el("button", { ...attributes, click: () => openCell(cell) }, children);
}

function keepOneTabStop(event) {
  event.currentTarget.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  event.target.setAttribute("tabindex", 0);
}

// The browser does not know that the filter's bar and a table's first column lie over what it scrolls to.
function keepInSight({ target }) {
  if (!target.matches("main :focus-visible")) return;
  const holder = target.closest(".scroll");
  const covered = target.closest("td")?.parentNode.cells[0].offsetWidth ?? 0;
  if (holder) holder.style.scrollPaddingLeft = `${covered + 8}px`;
  target.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// Up and down go to the nearest button of the next row, so that no row is passed over.
function moveWithinTable(event) {
  const step = STEPS[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = step;
  const columnOf = (button) => button.closest("td, th").cellIndex;
  const offset = (button) => columnOf(button) - columnOf(event.target);
  let row = event.target.closest("tr");
  do {
    if (down) row = down > 0 ? row.nextElementSibling : row.previousElementSibling;
  } while (down && row && !row.querySelector("button"));
  const buttons = [...(row?.querySelectorAll("button") ?? [])].filter((button) => down || offset(button) * right > 0);
  buttons.sort((a, b) => Math.abs(offset(a)) - Math.abs(offset(b)))[0]?.focus();
}

function cellTile(cell) {
  const title = [cell.id, cell.reason, cell.evidence].filter(Boolean).join("\n");
  // A name and its count stay on one line.
  const evidence = cell.evidence && el("small", {}, cell.evidence.replace(/(?<=\w) (?=\d)/g, "\xa0"));
  const tally = cell.cases && el("small", { class: "tally" }, `cases: ${cell.cases}`);
  const node = tile(cell, cell.look, title, verdictOf(cell), evidence, tally);
  node.setAttribute("aria-label", visible(`${cell.id}: ${verdictWords(cell)}`));
  return node;
}

// Rows and columns in which the filter leaves nothing are left out.
function gridCard(grid, cells, shown) {
  const places = ([, numbers]) => Object.keys(numbers).filter((column) => shown.has(cells[numbers[column]]));
  const rows = grid.rows.filter((row) => places(row).length);
  const columns = [...new Set(rows.flatMap(places))].sort((a, b) => a - b);
  const drawn = rows.map(([heading, numbers]) => [
    heading,
    (n) => shown.has(cells[numbers[columns[n]]]) && cellTile(cells[numbers[columns[n]]]),
  ]);
  const title = el("h2", {}, grid.axis ? `By ${grid.axis}` : "Without an axis");
  const headings = columns.map((column) => grid.columns[column]);
  return rows.length > 0 && el("section", { class: "cells" }, title, table(grid.corner, headings, drawn));
}

// Returns one group for each suite and axis, with the cells, their evidence, and the values in the matrix's
// order.
function evidenceGroups(cells, grids) {
  const groups = new Map();
  for (const cell of cells) {
    for (const judged of cell.judged ?? []) {
      const make = () => ({ suite: cell.suite, axis: judged.axis, members: [] });
      entry(groups, `${cell.suite} ${judged.axis}`, make).members.push([cell, judged]);
    }
  }
  for (const group of groups.values()) {
    const seen = new Set(group.members.map(([cell]) => cell.axes[group.axis]));
    const listed = grids.find((grid) => grid.axis === group.axis)?.values ?? [];
    group.values = [...new Set([...listed.filter((value) => seen.has(value)), ...seen])];
  }
  return [...groups.values()];
}

function isGreen(cell) {
  return cell.look === "passed" || cell.look === "flaky";
}

// Returns the best level of any cell, by feature and then by value: 2 if it ran in a passing cell, 1 if it
// ran in another cell, and 0 if it could have run.
function featureMarks(group) {
  const features = new Map();
  for (const [cell, judged] of group.members) {
    const value = cell.axes[group.axis];
    const mark = (name, level, count) => {
      const marks = entry(features, name, () => new Map());
      if (level > (marks.get(value)?.level ?? -1)) marks.set(value, { level, count, cell });
    };
    judged.required.forEach((name) => entry(features, name, () => new Map()));
    judged.uncovered.forEach((name) => mark(name, 0));
    Object.entries(judged.covered).forEach(([name, count]) => mark(name, isGreen(cell) ? 2 : 1, count));
  }
  return features;
}

function featureTile(name, { level, count, cell }) {
  const times = count ? shortNumber(count) : "ran";
  const look = ["never", "unproven", "passed"][level];
  const words = ["never", `${times}, not passed`, times][level];
  const title = `${name} in ${cell.id}: ${count ? wholeNumber(count) : words}`;
  return tile(cell, look, title, badge(look, words));
}

function featureCard(group) {
  const features = featureMarks(group);
  const required = new Set(group.members.flatMap(([, judged]) => judged.required));
  const ran = (name) => [...features.get(name).values()].some((mark) => mark.level > 0);
  const label = (name) => (required.has(name) ? `${name} (required)` : name);
  const names = [...features.keys()].sort();
  const never = names.filter((name) => !ran(name));
  const rows = [...names.filter(ran), ...never.filter((name) => required.has(name))].map((name) => {
    const markAt = (n) => features.get(name).get(group.values[n]);
    return [label(name), (n) => markAt(n) && featureTile(name, markAt(n))];
  });
  const note = (kind, words, listed) =>
    listed.length > 0 && el("p", { class: `note ${kind}` }, words, el("code", {}, listed.join(", ")));
  const notes = [
    note("required", badge("unproven", "In your binaries, and never ran: "), never.filter((name) => required.has(name))),
    note("offered", quiet(`Offered by some ${group.axis} value, but never used: `), never.filter((name) => !required.has(name))),
    !never.length && el("p", { class: "note quiet" }, "Each of these ran in some cell."),
  ];
  const body = rows.length > 0 && table("feature", group.values, rows, "dense");
  return el("section", { class: "features" }, groupTitle(group), body, notes);
}

// A pass with a message, such as "refused, as expected: ...", is told apart by the words before its colon.
function caseTile(name, { status, message, cell }) {
  const lead = message.split(":")[0];
  const remarked = status === "passed" && message && lead.length <= 24;
  const [look, words] = remarked ? ["remarked", lead] : [status, status === "passed" ? "accepted" : status];
  const why = remarked ? message.slice(lead.length + 1).trim() : message;
  return tile(cell, look, `${name} in ${cell.id}\n${message}`, badge(look, words), why && el("small", {}, why));
}

function caseCard(group) {
  const cases = new Map();
  const rank = (status) => WORST_CASE_FIRST.indexOf(status);
  for (const [cell, judged] of group.members) {
    for (const [name, status, message] of judged.cases) {
      const [marks, value] = [entry(cases, name, () => new Map()), cell.axes[group.axis]];
      if (!marks.has(value) || rank(status) < rank(marks.get(value).status)) marks.set(value, { status, message, cell });
    }
  }
  const rows = [...cases.keys()].sort().map((name) => {
    const markAt = (n) => cases.get(name).get(group.values[n]);
    return [name, (n) => markAt(n) && caseTile(name, markAt(n))];
  });
  return el("section", { class: "checks" }, groupTitle(group), table("input", group.values, rows, "dense"));
}

function groupTitle(group) {
  return el("h2", {}, group.suite, quiet(` by ${group.axis}`));
}

function drawEvidence(main, title, groups, hasAny, card) {
  const chosen = groups.filter((group) => group.members.some(([, judged]) => hasAny(judged)));
  if (!chosen.length) return;
  const cards = el("div", { class: "cards" });
  main.append(el("h2", {}, title), cards, inBatches(cards, chosen, TABLES_AT_ONCE, card));
}
