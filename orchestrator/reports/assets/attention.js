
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

function blockerItem({ kind, subject, reason, advice = "", remedy, cell }) {
  const isCommand = /^(proofmatrix|rm) /.test(remedy);
  return item(
    badge(kind in SIGNS ? kind : "failed", kind),
    cell ? cellLink(cell) : el("b", {}, subject),
    cause(reason),
    kind === "unproven" && cell && whatRan(cell),
    el("p", {}, quiet(`To clear it: ${advice}`), isCommand ? el("code", { class: "remedy" }, remedy) : remedy),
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

// A blocker that has no cell on this page, such as a missing one, is matched by its own words.
function matchingBlockers(shown, terms) {
  const matches = ({ cell, kind, subject, reason }) =>
    cell
      ? shown.has(cell)
      : !chosenLooks.size && terms.every((term) => `${kind} ${subject} ${reason}`.toLowerCase().includes(term));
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
