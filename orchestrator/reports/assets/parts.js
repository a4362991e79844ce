"use strict";
// The rest of the page is built from these helpers. Text enters the page only through `el`, and only as text.

const SIGNS = {
  passed: "✓", failed: "✗", error: "!", damaged: "!", unproven: "?", stale: "↻", missing: "○",
  unavailable: "–", flaky: "≈", skipped: "–", notrun: "○", xfailed: "×", never: "○", remarked: "✓",
};
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]/gu;
const wholeNumber = new Intl.NumberFormat("en").format;
const shortNumber = new Intl.NumberFormat("en", { notation: "compact" }).format;

// Spells out control characters, as `support.text.visible` does. Python stores bytes that were not UTF-8 from
// U+DC80 on.
function visible(text) {
  return text.replace(UNPRINTABLE, (found) => {
    const point = found.charCodeAt(0);
    const code = point >= 0xdc80 && point < 0xdd00 ? point & 0xff : point;
    return code <= 0xff ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, visible(String(value)));
  }
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

function badge(look, words = look) {
  const sign = el("span", { "aria-hidden": true }, `${SIGNS[look]} `);
  return el("span", { class: "badge", "data-look": look }, sign, words);
}

function verdictOf(cell) {
  return badge(cell.look, verdictWords(cell));
}

function verdictWords(cell) {
  return [cell.look, cell.waiver && "waived", cell.outside && "outside the gate"].filter(Boolean).join(", ");
}

function termsOf(typed) {
  return typed.toLowerCase().split(/[\s,]+/).filter(Boolean);
}

function quiet(words) {
  return el("span", { class: "quiet" }, words);
}

function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 60000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(ms / 60000)} min ${Math.floor(ms / 1000) % 60} s`;
}

// Draws the first items into `parent`, and gives a button that draws more. Drawing is what makes a page slow.
function inBatches(parent, items, size, draw) {
  let drawn = 0;
  const button = el("button", { class: "more", type: "button" });
  function next(count) {
    const nodes = items.slice(drawn, drawn + count).map(draw);
    nodes.forEach((node) => parent.append(node));
    drawn += nodes.length;
    button.textContent = `Show more (${wholeNumber(items.length - drawn)} left)`;
    button.hidden = drawn === items.length;
    return nodes;
  }
  button.addEventListener("click", () => next(Math.max(size, drawn))[0].querySelector("button")?.focus());
  next(size);
  return button;
}

function list(items, size, draw) {
  const node = el("ul", { class: "list" });
  return [node, inBatches(node, items, size, (item) => el("li", {}, draw(item)))];
}

function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}
