// A reviewer's work, kept in the browser as it is done. A row of it is a line of the saved file.
//
// Each claim has an item of its own in the browser's storage, so that no tab ever writes over what
// another did to other claims. A withdrawn row stays as `null`, and hides any older one.

import { byId, report } from "./elements.js";

const ITEM = /^dream-review-([^:]*):(.*)$/s;
// Reports of the first release keep all of a run's rows in one item. It is read, and never changed.
const FIRST_RELEASE_ITEM = /^dream-corrections-(.*)$/s;

const SAVED = `dream-saved-${report.key}`;

const rowsById = new Map();
// The ids of the rows that the browser refused to store.
const unstored = new Set();
const watchers = [];
// Of the rows as they were last saved, for a browser that stores nothing.
let savedHere = null;

function parsedOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// What `use` returns, or null and a warning if the browser refuses.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    byId("warning").hidden = false;
    return null;
  }
}

const read = (name) => withStorage((storage) => storage.getItem(name));
const isWritten = (name, text) => withStorage((storage) => storage.setItem(name, text)) !== null;

// [id, row] of the runs whose key is wanted. A later pair replaces an earlier one.
export function storedRows(isWanted) {
  const older = [];
  const newer = [];
  for (const name of withStorage(Object.keys) ?? []) {
    const [, key, id] = name.match(ITEM) ?? name.match(FIRST_RELEASE_ITEM) ?? [];
    if (key === undefined || !isWanted(key)) continue;
    const value = parsedOrNull(read(name));
    if (id !== undefined) newer.push([id, value]);
    else if (Array.isArray(value)) older.push(...value.map((row) => [row?.id, row]));
  }
  return [...older, ...newer];
}

export function readStorage() {
  for (const [id, row] of storedRows((key) => key === report.key)) {
    if (!unstored.has(id)) rowsById.set(id, row);
  }
}

function announce() {
  for (const watcher of watchers) watcher();
}

// `rows` are [id, row or null].
export function keepRows(rows) {
  for (const [id, row] of rows) {
    rowsById.set(id, row);
    if (isWritten(`dream-review-${report.key}:${id}`, JSON.stringify(row))) unstored.delete(id);
    else unstored.add(id);
  }
  announce();
}

export const keptRows = () => [...rowsById.values()].filter(Boolean);
export const keptRow = (id) => rowsById.get(id);
export const isAbout = (row, claim) =>
  [claim.text, claim.claim, claim.statement].includes(row.claim);

export const inOrder = (rows) =>
  rows.toSorted((first, second) => first.id.localeCompare(second.id, "en", { numeric: true }));

function checksum() {
  let sum = 0;
  for (const letter of JSON.stringify(inOrder(keptRows())))
    sum = (Math.imul(sum, 31) + letter.codePointAt(0)) | 0;
  return String(sum);
}

export function markSaved() {
  savedHere = checksum();
  isWritten(SAVED, savedHere);
  announce();
}

export const isUnsaved = () =>
  keptRows().length > 0 && ![savedHere, read(SAVED)].includes(checksum());

// `cited` is [page, line] for each sentence. `wrong` is null until the reviewer has marked words.
export function workIn(row) {
  const [set] = [row?.cited, row?.evidence].find(Array.isArray) ?? [];
  return {
    label: row?.label ?? null,
    cited: Array.isArray(set) ? set.filter(Array.isArray).map((each) => each.slice(2)) : [],
    wrong: row?.wrong ?? null,
  };
}

export function workOn(claim) {
  const row = rowsById.get(claim.id);
  const work = workIn(row && isAbout(row, claim) ? row : null);
  return row?.claim === claim.text ? work : { ...work, wrong: null };
}

export const isBlank = ({ label, cited, wrong }) => !(label || cited.length || wrong);

// An answer is saved with its sources, and a sentence with those that were cited or selected.
function givenEvidence(claim, cited) {
  const sources = (claim.sources ?? []).map((number) => report.sources[number]);
  const textOf = (lines) => lines.map(([, text, opens]) => (opens ? "\n" : " ") + text).join("");
  if (claim.claims && sources.length)
    return sources.map(({ page, title, lines }) => ({
      ...(page !== "input" && { id: page }),
      ...(title && { title }),
      text: textOf(lines.filter(Boolean)).trim(),
    }));
  const chosen = sources.flatMap(({ page, lines }) =>
    lines.filter((line) => cited.some((each) => each[0] === page && each[1] === line?.[0])),
  );
  const selected = (claim.claims ?? [claim]).flatMap(({ reading_order: order, evidence }) =>
    order.map((position) => evidence[position].text),
  );
  return [...new Set([...selected, ...chosen.map(([, text]) => text)])];
}

// FEVER's shape: one set of [annotation id, evidence id, page, line], all of which is needed.
function labelledClaim(claim, { label, cited, wrong }) {
  const sets = cited.length ? [cited.map((sentence) => [null, null, ...sentence])] : [];
  const columns = report.evidence_columns.map((name, i) => [
    name,
    i ? null : givenEvidence(claim, cited),
  ]);
  const evidence = columns.length
    ? { ...Object.fromEntries(columns), ...(cited.length && { cited: sets }) }
    : { evidence: sets };
  const row = { id: claim.id, claim: claim.text, label, predicted_label: claim.verdict };
  const asked = claim.question &&
    !claim.whole &&
    claim.text === claim.claim && { question: claim.question };
  return { ...row, ...asked, ...claim.scope, ...evidence, ...(wrong && { wrong }) };
}

// `edit` gets the work as it is now, in whichever tab it was done, and returns what to change.
export function correct(claim, edit) {
  readStorage();
  const before = workOn(claim);
  const work = { ...before, ...edit(before) };
  keepRows([[claim.id, isBlank(work) ? null : labelledClaim(claim, work)]]);
}

export const onCorrection = (watcher) => watchers.push(watcher);

// Calls `draw` now, and whenever the work on the claim has changed.
export function watch(claim, draw, stateOf = workOn) {
  let drawn;
  const watcher = () => {
    const work = stateOf(claim);
    if (drawn === JSON.stringify(work)) return;
    drawn = JSON.stringify(work);
    draw(work);
  };
  watcher();
  onCorrection(watcher);
}

export function startCorrections() {
  isWritten("dream-probe", "");
  readStorage();
  // Another tab that loads a file sends an event for each row.
  let timer;
  const catchUp = () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      readStorage();
      announce();
    }, 20);
  };
  for (const event of ["storage", "focus", "pageshow"]) addEventListener(event, catchUp);
  // Even stored rows go with a private window, so the warning does not depend on the storage.
  addEventListener("beforeunload", (event) => {
    if (isUnsaved()) event.preventDefault();
  });
}
