
// These cards list every blocker of the gate, and then the cells that are not green but do not block.

function cellLink(cell) {
  return el("button", { class: "link", type: "button", click: () => openCell(cell) }, cell.id);
}

function listCard(title, kind, items, draw) {
  return items.length > 0 && el("section", { class: `wide ${kind}` }, el("h2", {}, title), list(items, 20, draw));
}

function item(sign, subject, ...lines) {
  return [sign, el("div", { class: "told" }, el("p", {}, subject), lines)];
}

function cause(text) {
  return text && el("p", { class: "cause" }, text);
}

function whatRan(cell) {
  const names = Object.entries(cell.titles ?? {}).map(([axis, title]) => `${cell.axes[axis]} is ${title}. `);
  return cell.run && el("p", { class: "quiet" }, names, "It ran ", el("code", {}, cell.run));
}

// Returns the button that leads to the table in which the blocker shows. It narrows the page to the suite.
function tableLink({ kind, suite, cell }) {
  const units = kind !== "differs" && overview.coverage.tables.find((each) => each.suite === suite);
  function click() {
    const name = suite || cell?.suite;
    if (units) unitSearches.set(`${suite} ${units.axis}`, hasUnit(units, kind) ? kind : "");
    setFilter(name ? `suite=${name}` : "");
    let card = document.querySelector(units ? ".units" : ".cells");
    if (kind === "expired") card = document.querySelector(".waivers");
    else if (kind === "uncovered" && !units) card = document.querySelector(".features") ?? card;
    card?.setAttribute("tabindex", -1);
    card?.focus({ preventScroll: true });
    card?.scrollIntoView();
  }
  const words = kind === "expired" ? "Show the waivers" : `Show its ${units ? `${units.noun}s` : "table"}`;
  return kind !== "empty" && el("button", { class: "link", type: "button", click }, words);
}

function blockerItem(blocker) {
  const { kind, subject, reason, edit, commands, cell } = blocker;
  return item(
    badge(kind in SIGNS ? kind : "failed", kind),
    [cell ? cellLink(cell) : el("b", {}, subject), el("span", { class: "to-table" }, tableLink(blocker))],
    cause(reason),
    kind === "unproven" && cell && whatRan(cell),
    edit && el("p", {}, quiet("To clear it: "), edit),
    commands.map(([lead, text]) => el("p", {}, quiet(lead), el("code", { class: "remedy" }, text))),
  );
}

function whyItDoesNotBlock(cell) {
  if (cell.waiver) return `It is waived ${cell.waiver}`;
  if (cell.outside) return "It is outside the gate.";
  return cell.look === "flaky" ? "The gate lets a flaky cell pass." : "";
}

function harmlessItem(cell) {
  return item(verdictOf(cell), cellLink(cell), cause(cell.reason), el("p", { class: "quiet" }, whyItDoesNotBlock(cell)));
}

function waiverItem({ cells: selectors, terms, effect }) {
  return el("span", {}, el("b", {}, selectors), `, ${terms}. `, quiet(`It ${effect}.`));
}

function worstFirst(items, lookOf) {
  const rank = (each) => (overview.looks.indexOf(lookOf(each)) + 1) || overview.looks.indexOf("stale") + 0.5;
  return items.toSorted((a, b) => rank(a) - rank(b));
}

// A blocker that has no cell is matched by its own words, or by the cells of its suite.
function matchingBlockers(shown, terms) {
  const suites = new Set(Array.from(shown, (cell) => cell.suite));
  function matches({ cell, suite, kind, subject, reason }) {
    if (cell) return shown.has(cell);
    const words = `${kind} ${subject} ${reason}`.toLowerCase();
    const isMet = (term) => words.includes(term) || term === `suite=${subject.toLowerCase()}`;
    return !chosenLooks.size && (suites.has(suite) || terms.every(isMet));
  }
  return overview.blockers.filter(matches);
}

function attentionCards(matching, blockers) {
  const harmless = matching.filter((cell) => cell.look !== "passed" && !cell.blocker);
  return [
    listCard("What blocks the gate", "blockers", worstFirst(blockers, (blocker) => blocker.kind), blockerItem),
    listCard("Not green, and not blocking", "harmless", worstFirst(harmless, (cell) => cell.look), harmlessItem),
    listCard("Waivers", "waivers", overview.waivers, waiverItem),
    listCard("Notes", "notes", overview.notes, (note) => el("span", {}, note)),
  ];
}
