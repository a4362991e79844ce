
// One cell, opened beside the grid.

const dialog = document.querySelector("dialog");

function openCell(cell) {
  const block = cell.block.nextElementSibling;
  const record = block.className === "details" ? JSON.parse(block.textContent) : null;
  const close = el("button", { type: "button", click: () => dialog.close() }, "Close");
  const content = el(
    "div", {},
    el("header", {}, el("div", {}, el("h2", { id: "opened" }, cell.id), el("p", {}, verdictOf(cell))), close),
    cell.reason && el("pre", {}, cell.reason),
    cell.waiver && el("p", {}, `Waived ${cell.waiver}`),
    cell.command && [el("h3", {}, "To run it again"), command(cell.command)],
    record && el("div", { class: cell.fresh ? "" : "outdated" }, recordParts(cell, record)),
  );
  dialog.replaceChildren(content);
  history.replaceState(null, "", `#${encodeURIComponent(cell.slug.toWellFormed())}`);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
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
    !cell.fresh && el("h3", {}, "What follows is from a record that does not count"),
    record.lean && el("p", { class: "quiet" }, `Shortened, to keep this page small. The rest is in ${whole}.`),
    record.evidence.map(evidenceParts),
    record.total > 0 && caseParts(cell, record),
    record.log && [el("h3", {}, "The end of the log"), el("pre", { class: "log" }, record.log)],
    el("h3", {}, "What produced it"),
    pairs(Object.entries(facts)),
  ];
}

function pairs(entries) {
  const text = (value) => (typeof value === "number" ? wholeNumber(value) : value);
  return entries.length > 0 && el("dl", {}, entries.map(([name, value]) => [el("dt", {}, name), el("dd", {}, text(value))]));
}

function evidenceParts(evidence) {
  const counts = Object.entries(evidence.counts).sort((a, b) => b[1] - a[1]);
  return [
    el("h3", {}, `Evidence of ${evidence.axis} `, badge(evidence.verdict)),
    evidence.summary && el("p", {}, evidence.summary),
    evidence.reason && el("pre", {}, evidence.reason),
    pairs([...Object.entries(evidence.witnesses).map(([name, n]) => [`witness ${name}`, n]), ...Object.entries(evidence.facts)]),
    counts.length > 0 && el("details", {}, el("summary", {}, `Every count seen (${wholeNumber(counts.length)})`), pairs(counts)),
  ];
}

function caseParts(cell, record) {
  const cases = [...record.cases, ...record.passedNames.map((name, n) => [name, "passed", record.passedMs[n]])];
  const shown = el("div", { class: "cases" });
  function draw(sought) {
    const found = cases.filter(([name, status]) => `${status} ${name}`.toLowerCase().includes(sought.toLowerCase()));
    shown.replaceChildren(...list(found, 15, caseLine));
  }
  draw("");
  const input = (event) => draw(event.target.value);
  const leftOut = record.total - cases.length;
  return [
    el("h3", {}, "Cases ", quiet(cell.cases)),
    cases.length > 15 && el("input", { type: "search", "aria-label": "Find a case", placeholder: "Find a case", input }),
    shown,
    leftOut > 0 && el("p", { class: "quiet" }, `${wholeNumber(leftOut)} more are in the record.`),
  ];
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

dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
dialog.addEventListener("close", () => dialog.open || history.replaceState(null, "", location.href.split("#")[0]));
