// The controls above the list: what they let through, in which order, and their place in the address.

import { workOn } from "./corrections.js";
import {
  byId,
  count,
  html,
  LABELS,
  outcome,
  percent,
  plural,
  report,
  VERDICTS,
} from "./elements.js";
import { countAgainstLabel, errorsInWords } from "./overview.js";

// Chosen by judgement.
const DOUBTFUL_BELOW = 0.8;

const inThisPage = (passes) => {
  const passing = report.claims.filter(passes);
  const rows = new Set(passing.map((claim) => claim.parent_id ?? claim.id)).size;
  const rejected = report.run.rejects
    ? " Rejected rows count as Not enough info, and are not listed."
    : "";
  return `This page holds ${count(rows)}.${rejected}`;
};

const isAgainstLabel = (claim) => claim.against_label;
const isFlagged = (claim) => claim.flags.length > 0;
const isError = (claim) => Boolean(report.run?.errors && claim.error);

// One that is not `always` there is offered where some claim passes it.
const FILTERS = {
  doubtful: {
    name: "Doubtful",
    always: true,
    passes: (claim) => claim.doubtful || (claim.verdict && claim.confidence < DOUBTFUL_BELOW),
    note: () =>
      `Doubtful means a confidence below ${percent(DOUBTFUL_BELOW)}, or a doubt that its answer forgave.`,
  },
  sample: {
    name: "Random sample",
    always: true,
    passes: (claim) => claim.sampled,
    note: () => "Labelled from the top in random order, this is a fair sample wherever you stop.",
  },
  conflict: { name: "Conflicting evidence", passes: (claim) => claim.conflict },
  against: {
    name: "Against the label",
    passes: isAgainstLabel,
    note: () =>
      report.run?.labelled &&
      `The whole run has ${plural(countAgainstLabel(report.run), "verdict")} against the label. ${inThisPage(isAgainstLabel)}`,
  },
  errors: {
    name: "Errors at any step",
    passes: isError,
    note: () => `The whole run has ${errorsInWords(report.run)} ${inThisPage(isError)}`,
  },
  flagged: {
    name: "Flagged",
    passes: isFlagged,
    note: () =>
      report.run &&
      `The whole run has ${plural(report.run.flagged, "flagged claim")}. This page holds ${count(report.claims.filter(isFlagged).length)}.`,
  },
};

// An answer's own label settles its sentences.
const withAnswer = (test) => (claim) => test(claim) || (claim.whole && test(claim.whole));
export const isReviewed = withAnswer((item) => workOn(item).label);

const REVIEWS = {
  open: { name: "Not yet reviewed", passes: (claim) => claim.asserts && !isReviewed(claim) },
  done: { name: "Reviewed", passes: isReviewed },
  changed: {
    name: "Corrected",
    passes: withAnswer((item) => ![null, item.verdict].includes(workOn(item).label)),
  },
};

const ORDERS = {
  worst: { name: "Worst first", key: () => 0 },
  sure: { name: "Most confident", key: (item) => -item.confidence },
  unsure: { name: "Least confident", key: (item) => item.confidence ?? 2 },
  input: { name: "As in the input", key: (item) => item.number },
  random: { name: "Random order", key: (item) => item.draw },
};

const NARROWING = ["search", "verdict", "show", "review"];
const DEFAULTS = {
  view: report.wholes.length ? "wholes" : "claims",
  ...Object.fromEntries(NARROWING.map((name) => [name, ""])),
  sort: report.run && !report.wholes[0]?.is_section ? "worst" : "input",
};

export const chosen = (name) => byId(name).value;
export const isNarrowed = () => NARROWING.some(chosen);
export const filterNote = () => FILTERS[chosen("show")]?.note?.() || "";

// Without case, accents, or the difference between typed and typeset marks.
const fold = (text) =>
  text
    .replace(/[‘’‚‛ʼ′´`]/g, "'")
    .replace(/[“”„‟″«»]|''/g, '"')
    .replace(/[\p{Pd}−]/gu, "-")
    .normalize("NFKD")
    .replace(/[\p{M}\p{Cf}]/gu, "")
    .toLowerCase();

const searchTexts = new Map();

function searchText(claim) {
  if (!searchTexts.has(claim)) {
    const evidence = claim.evidence.flatMap(({ title, heading, text }) => [title, heading, text]);
    const theirs = claim.columns.map(([, value]) => value);
    searchTexts.set(
      claim,
      fold([claim.id, claim.claim, claim.text, claim.question, ...evidence, ...theirs].join("\n")),
    );
  }
  return searchTexts.get(claim);
}

// Of a claim, or of a text as a whole.
export const hasChosenVerdict = (item) => ["", outcome(item)].includes(chosen("verdict"));

// All the other filters, as a test of one claim.
export function claimTest() {
  const words = fold(chosen("search")).split(/\s+/).filter(Boolean);
  const filters = [FILTERS[chosen("show")], REVIEWS[chosen("review")]].filter(Boolean);
  return (claim) =>
    filters.every(({ passes }) => passes(claim)) &&
    words.every((word) => searchText(claim).includes(word));
}

export const sortKey = () => ORDERS[chosen("sort")].key;

export function filtersInWords() {
  const words = NARROWING.filter(chosen).map((name) =>
    name === "search" ? `search for “${chosen(name)}”` : byId(name).selectedOptions[0].text,
  );
  return words.join("; ");
}

export function clearFilters() {
  for (const name of NARROWING) byId(name).value = "";
  if (chosen("sort") === "random") byId("sort").value = DEFAULTS.sort;
}

export function writeAddress(openIds) {
  const changed = Object.keys(DEFAULTS).filter((name) => chosen(name) !== DEFAULTS[name]);
  const pairs = [
    ...changed.map((name) => [name, chosen(name)]),
    ...openIds.map((id) => ["claim", id]),
  ];
  const address = new URL(location.href);
  address.hash = new URLSearchParams(pairs).toString();
  history.replaceState(null, "", address);
}

// Sets the controls, and returns the ids of the claims to open.
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, usual] of Object.entries(DEFAULTS)) {
    byId(name).value = given.get(name) ?? usual;
    if (byId(name).selectedIndex === -1) byId(name).value = usual;
  }
  const bare = [...given].filter(([name, value]) => !value && !(name in DEFAULTS));
  return [...given.getAll("claim"), ...given.getAll("id"), ...bare.map(([name]) => name)];
}

export function startFilters() {
  const named = (choices) => choices.map(([value, { name }]) => [value, name]);
  const offered = Object.entries(FILTERS).filter(
    ([, { always, passes }]) => always || report.claims.some(passes),
  );
  const isOffered = ([verdict]) =>
    LABELS.includes(verdict) ||
    (verdict === "NO CLAIM" && report.claims.some((claim) => !claim.asserts));
  const options = {
    view: [
      ...(report.wholes.length ? [["wholes", "Whole texts"]] : []),
      ["claims", "Single sentences"],
    ],
    verdict: [["", "Any verdict"], ...named(Object.entries(VERDICTS).filter(isOffered))],
    show: [["", "All claims"], ...named(offered)],
    review: [["", "Reviewed or not"], ...named(Object.entries(REVIEWS))],
    sort: named(Object.entries(ORDERS)),
  };
  for (const [name, choices] of Object.entries(options)) {
    byId(name).append(...choices.map(([value, text]) => html("option", { value }, text)));
  }
  byId("view").hidden = !report.wholes.length;
  byId("verdict").hidden = !report.claims.some((claim) => claim.verdict);
  // Worst first, the top of a sample would be no sample.
  byId("show").addEventListener("input", () => {
    if (chosen("show") === "sample") byId("sort").value = "random";
  });
}
