
// This dialog shows one cell or one kernel in full, beside the grid.

const dialog = document.querySelector("dialog");

function recordOf(cell) {
  const block = cell.block.nextElementSibling;
  return block.className === "details" ? JSON.parse(block.textContent) : null;
}

// What is open is an entry in the browser's history, so that Back closes it.
function pushAddress(address) {
  history.pushState("opened", "", `#${encodeURIComponent(address.toWellFormed()).replace(/%2[BF]/g, decodeURIComponent)}`);
}

function openCell(cell) {
  pushAddress(cell.slug);
  showCell(cell);
}

// Returns the function that shows what the address names, if it names anything.
function linked() {
  let address;
  try {
    address = decodeURIComponent(location.hash.slice(1));
  } catch {
    // Somebody has typed a % that starts no escape.
    return undefined;
  }
  const cell = cells.find((each) => each.slug.toWellFormed() === address);
  if (cell) return () => showCell(cell);
  for (const units of address ? overview.coverage.tables : []) {
    const row = units.rows.find((each) => unitAddress(units, each).toWellFormed() === address);
    if (row) return () => showUnit(units, row);
  }
  return undefined;
}

function followAddress() {
  const show = linked();
  if (show) show();
  else dialog.close();
}

function leaveAddress() {
  if (dialog.open || !linked()) return;
  // Somebody who came by a link has no entry of this page to go back to.
  if (history.state === "opened") history.back();
  else history.replaceState(null, "", location.href.split("#")[0]);
}

function showPanel(title, subtitle, parts) {
  const close = el("button", { type: "button", click: () => dialog.close() }, "Close");
  const head = el("header", {}, el("div", {}, el("h2", { id: "opened" }, title), el("p", {}, subtitle)), close);
  dialog.replaceChildren(el("div", {}, head, parts));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function showCell(cell) {
  const record = recordOf(cell);
  const titles = Object.entries(cell.titles ?? {}).map(([axis, title]) => quiet(` · ${cell.axes[axis]} is ${title}`));
  const again = cell.blocker && !cell.blocker.edit ? cell.blocker.remedy : cell.command;
  showPanel(cell.id, [verdictOf(cell), titles], [
    cell.reason && el("pre", {}, cell.reason),
    cell.waiver && el("p", {}, `Waived ${cell.waiver}`),
    cell.run && [el("h3", {}, "Its run command"), el("pre", { class: "run" }, cell.run)],
    cell.env && [el("h3", {}, "Its env"), pairs(Object.entries(cell.env))],
    again && [el("h3", {}, "To run it again"), command(again)],
    record && el("div", { class: cell.fresh ? "" : "outdated" }, recordParts(cell, record)),
  ]);
}

function command(text) {
  const shown = el("pre", {}, text);
  async function copy(event) {
    getSelection().selectAllChildren(shown);
    // Where the clipboard is refused, the command is at least selected.
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    event.target.textContent = copied ? "Copied" : "Selected";
  }
  return el("div", { class: "command" }, shown, el("button", { type: "button", click: copy }, "Copy"));
}

function recordParts(cell, record) {
  const facts = { started: record.started, took: duration(record.seconds * 1000), ...record.facts };
  const whole = `cells/${cell.slug}/result.json`;
  return [
    !cell.fresh && el("h3", {}, "What follows is from a stale or damaged record, which does not count"),
    record.lean && el("p", { class: "quiet" }, `This cell is shortened to keep the page small. The rest is in ${whole}.`),
    record.evidence.map((evidence) => evidenceParts(cell, evidence)),
    record.total > 0 && caseParts(cell, record),
    logParts(cell, record),
    el("h3", {}, "What produced this record"),
    pairs(Object.entries(facts)),
  ];
}

function logParts(cell, record) {
  if (!record.log) return [el("h3", {}, "The log"), el("p", { class: "quiet" }, "The log is empty.")];
  const path = `cells/${cell.slug}/log.txt`;
  const whole = record.logIsHere
    ? el("a", { href: path.split("/").map((part) => encodeURIComponent(part.toWellFormed())).join("/") }, "Open the full log")
    : quiet(`The full log is ${path}, in the results of the run that made this record.`);
  return [el("h3", {}, "The end of the log"), el("pre", { class: "log" }, record.log), el("p", {}, whole)];
}

function pairs(entries) {
  const text = (value) => (typeof value === "number" ? wholeNumber(value) : value);
  return entries.length > 0 && el("dl", {}, entries.map(([name, value]) => [el("dt", {}, name), el("dd", {}, text(value))]));
}

function evidenceParts(cell, evidence) {
  const counts = Object.entries(evidence.counts).sort((a, b) => b[1] - a[1]);
  return [
    el("h3", {}, `Evidence on the ${evidence.axis} axis `, badge(evidence.verdict)),
    evidence.summary && el("p", {}, evidence.summary),
    evidence.reason && !cell.reason?.includes(evidence.reason) && el("pre", {}, evidence.reason),
    evidence.trips.map((report) => el("pre", { class: "trip" }, report)),
    pairs([...Object.entries(evidence.witnesses).map(([name, n]) => [`witness ${name}`, n]), ...Object.entries(evidence.facts)]),
    counts.length > 0 && el("details", {}, el("summary", {}, `Every count seen (${wholeNumber(counts.length)})`), pairs(counts)),
  ];
}

function caseParts(cell, record) {
  const cases = [...record.cases, ...record.passedNames.map((name, n) => [name, "passed", record.passedMs[n]])];
  const shown = el("div", { class: "cases" });
  function draw(sought) {
    const found = casesWith(cases, termsOf(sought));
    shown.replaceChildren(...(found.length ? list(found, 15, caseLine) : [quiet("No case or message matches.")]));
  }
  // A reader who found this cell by one of its cases sees that case first.
  const found = termsOf(filter.value).filter((term) => !cell.words?.includes(term) && casesWith(cases, [term]).length);
  const value = cases.length > 15 && casesWith(cases, found).length ? found.join(" ") : "";
  draw(value);
  const input = (event) => draw(event.target.value);
  const leftOut = record.total - cases.length;
  return [
    el("h3", {}, "Cases ", quiet(cell.cases)),
    cases.length > 15 && el("input", { type: "search", "aria-label": "Find a case", placeholder: "Find a case or a message", value, input }),
    shown,
    leftOut > 0 && el("p", { class: "quiet" }, `${wholeNumber(leftOut)} more are in the record.`),
  ];
}

function casesWith(cases, terms) {
  return cases.filter(([name, status, , message = "", detail = ""]) => {
    const words = visible(`${status} ${name} ${message} ${detail}`).toLowerCase();
    return terms.every((term) => words.includes(term));
  });
}

function caseLine([name, status, ms, message, detail]) {
  const said = detail?.includes(message) ? detail : [message, detail].filter(Boolean).join("\n\n");
  return [
    ms > 0 && el("span", { class: "time quiet" }, duration(ms)),
    badge(status),
    el("code", {}, name),
    said && (status === "failed" || status === "error" ? el("pre", {}, said) : folded(said)),
  ];
}

function folded(text) {
  return el("details", {}, el("summary", {}, text.split("\n")[0].slice(0, 100)), el("pre", {}, text));
}

// A selection that is dragged out of the panel also ends in a click on the backdrop.
let pressed;
dialog.addEventListener("pointerdown", (event) => (pressed = event.target));
dialog.addEventListener("click", (event) => event.target === dialog && pressed === dialog && dialog.close());
dialog.addEventListener("close", leaveAddress);
