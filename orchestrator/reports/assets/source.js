
// This view shows the source of one kernel or shader, and marks the lines that did not run at the chosen value.

// These follow the marks of `listings.py`.
const MARKS = { 0: ["failed", "✗", "not run"], 1: ["unproven", "◐", "partly run"], 2: ["passed", "✓", "ran"] };
const LINES_AROUND = 4;

function unitAddress(units, row) {
  return [units.suite, units.axis, row.machine, row.file, row.name, row.sets?.[0]].filter(Boolean).join("/");
}

// eslint-disable-next-line no-unused-vars -- The page joins its scripts, and coverage.js calls this.
function openUnit(units, row) {
  pushAddress(unitAddress(units, row));
  showUnit(units, row);
}

// Column 0 of `marks` is for all cells together, and there the line also names the values that missed it.
function sourceLine(units, row, column, label, text, marks = "") {
  const [look, sign, words] = MARKS[marks[column]] ?? [];
  const missed = units.values.filter((_, n) => row.runs?.[n] && marks[n + 1] < marks[0] && marks[n + 1] in MARKS);
  const remark = column === 0 && missed.length > 0 && quiet(`  ← less or none of it on ${missed.join(", ")}`);
  return el(
    "tr", { "data-look": look },
    el("th", { scope: "row" }, label),
    el("td", { class: "mark", "aria-label": words, title: words }, sign),
    el("td", { class: "text" }, text ?? quiet(words), remark),
  );
}

function sourceFile(units, row, column, number, marks) {
  const file = overview.coverage.files[number];
  const shown = new Set(marks.keys());
  for (const line of file ? marks.keys() : []) {
    for (let near = line - LINES_AROUND; near <= line + LINES_AROUND; near++) if (near in file.lines) shown.add(near);
  }
  const labels = file ? [...shown].sort((a, b) => a - b) : [...shown];
  const lines = labels.map((label, n) => [
    file && n > 0 && label > labels[n - 1] + 1 && sourceLine(units, row, column, "⋮", ""),
    sourceLine(units, row, column, String(label), file?.lines[label], marks.get(label)),
  ]);
  let why = "There is no debug information for this code. Build with -g to see its source.";
  if (file) why = !(labels[0] in file.lines) && "Its text is shown only if it is an input of the suite, and still what was built.";
  const title = file?.name ?? "Addresses";
  const listing = el("div", { class: "listing", tabindex: 0, role: "group", "aria-label": title }, el("table", {}, lines));
  return [el("h3", {}, title), why && el("p", { class: "quiet" }, why), listing];
}

function sourceParts(units, row) {
  if (!row.listing) {
    const words = `The page does not have the parts of this ${units.noun}. Where they were counted, this lists those that never ran:`;
    return [el("p", { class: "quiet" }, words), command("proofmatrix coverage --json")];
  }
  const byFile = new Map();
  for (const [file, label, marks] of row.listing) entry(byFile, file, () => new Map()).set(label, marks);
  const holder = el("div", {});
  const ran = units.values.map((value, n) => `${value}: ${row.runs?.[n] ? runWords(row.runs[n]) : "never"}`);
  const buttons = ["all cells", ...ran].map((words, n) => el("button", { type: "button", click: () => choose(n) }, words));
  function choose(column) {
    buttons.forEach((button, n) => button.setAttribute("aria-pressed", n === column));
    holder.replaceChildren(el("div", {}, [...byFile].map(([file, marks]) => sourceFile(units, row, column, file, marks))));
  }
  choose(0);
  const legend = Object.values(MARKS).map(([look, sign, words]) => [el("b", { class: "badge", "data-look": look }, sign), ` ${words}, `]);
  return [
    el("div", { class: "choices", role: "group", "aria-label": `Choose a ${units.axis}` }, buttons),
    el("p", { class: "quiet" }, legend, "and a line without a mark has nothing that is counted."),
    holder,
  ];
}

function showUnit(units, row) {
  const mutants = row.fates && [el("h3", {}, "Its mutants"), pairs(Object.entries(row.fates))];
  showPanel(row.name, quiet([units.suite, aboutUnit(row)].filter(Boolean).join(" · ")), [
    row.blocks?.map(([kind, reason]) => el("p", {}, badge("failed", kind), ` It ${reason}.`)),
    el("p", {}, unitOutcome(row)),
    mutants,
    sourceParts(units, row),
  ]);
}
