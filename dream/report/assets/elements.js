// Elements are built from text nodes and attributes, never parsed, so users' text stays text.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);

const VERDICTS = {
  "SUPPORTS": { name: "Supported", stance: "Supports", tone: "supports" },
  "REFUTES": { name: "Refuted", stance: "Refutes", tone: "refutes" },
  "NOT ENOUGH INFO": { name: "Not enough info", stance: "Neither", tone: "unknown" },
};
const LABELS = Object.keys(VERDICTS);

const ERRORS = {
  page_missed: "The page was not retrieved",
  sentence_missed: "The sentence was not selected",
  wrong_verdict: "The verifier misjudged",
};

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en-US");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Only a certainty is shown as 0% or 100%.
function percent(share, digits = 0) {
  const text = (100 * share).toFixed(digits);
  if (share > 0 && Number(text) === 0) return `<${10 ** -digits}%`;
  return share < 1 && Number(text) === 100 ? `>${100 - 10 ** -digits}%` : `${text}%`;
}

function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// html("td.number", { title: "…" }, children…)
function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return filled(element, attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function badge(verdict) {
  return html(`span.badge.${VERDICTS[verdict].tone}`, {}, VERDICTS[verdict].name);
}

// Rows of [name, share of the full width, figure, tone].
function bars(rows) {
  return html("div.bars", {}, rows.map(([name, share, figure, tone = "plain"]) => [
    html("span", {}, name),
    html("span.track", {}, html(`span.${tone}`, { style: { width: `${100 * (share || 0)}%` } })),
    html("span.number", {}, figure),
  ]));
}
