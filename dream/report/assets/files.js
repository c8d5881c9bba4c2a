// Saving the corrections as a file, and taking in those of a file or of another report.

import {
  inOrder,
  isAbout,
  isBlank,
  isUnsaved,
  keepRows,
  keptRow,
  keptRows,
  markSaved,
  onCorrection,
  readStorage,
  storedRows,
  workIn,
} from "./corrections.js";
import { button, byId, count, html, LABELS, plural, refill, report, say } from "./elements.js";

const LARGEST_FILE_MB = 100;

// As in MLflow's viewer, where a download fails in silence.
const IS_SANDBOXED = window !== window.top && window.origin === "null";

const answers = report.wholes.filter((whole) => !whole.is_section);
const claimsById = new Map([...report.claims, ...answers].map((claim) => [claim.id, claim]));

// In FEVER's shape such a claim has no evidence. The browser keeps it, for a change of mind.
function asSaved(row) {
  const hasNone = row.label === "NOT ENOUGH INFO" && !row.cited && workIn(row).cited.length > 0;
  return hasNone ? { ...row, evidence: [] } : row;
}

function saveFile() {
  readStorage();
  const lines = inOrder(keptRows()).map((row) => `${JSON.stringify(asSaved(row))}\n`);
  if (IS_SANDBOXED) return offerAsText(lines.join(""));
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  html("a", { href, download: "corrections.jsonl" }).click();
  return markSaved();
}

function offerAsText(text) {
  const box = html("textarea", { readonly: "", rows: 3, "aria-label": "Corrections" }, text);
  say(
    "This frame allows no download. Copy these lines, and paste them into a file corrections.jsonl.",
  );
  byId("notice").append(box);
  box.addEventListener("copy", markSaved);
  box.select();
}

function areSpans(spans, text) {
  const length = Array.from(text).length;
  return spans.every(
    (span, i) =>
      span.length === 2 &&
      span.every(Number.isInteger) &&
      (spans[i - 1]?.[1] ?? 0) <= span[0] &&
      span[0] < span[1] &&
      span[1] <= length,
  );
}

// Null for a line that is no correction.
function rowOf(line) {
  try {
    const row = JSON.parse(line);
    const work = workIn(row);
    const isWhole =
      ["string", "number"].includes(typeof row.id) &&
      typeof row.claim === "string" &&
      [...LABELS, null].includes(work.label) &&
      areSpans(work.wrong ?? [], row.claim);
    return isWhole && !isBlank(work) ? { ...row, id: String(row.id) } : null;
  } catch {
    return null;
  }
}

// A page that holds only some of its run cannot tell, and keeps the row for the other pages.
function isOfThisRun(row) {
  const claim = claimsById.get(row.id);
  return claim ? isAbout(row, claim) : report.claims.length < (report.run?.verdicts ?? 0);
}

const asPairs = (rows) => rows.map((row) => [row.id, row]);
const isSameWork = (...rows) =>
  new Set(rows.map((row) => JSON.stringify(workIn(asSaved(row))))).size === 1;

// Nothing of the reviewer's own is replaced unless they ask.
function takeIn(name, text) {
  const lines = text
    .split("\n")
    .map((line, i) => [i + 1, line.trim()])
    .filter(([, line]) => line);
  const parsed = lines.map(([number, line]) => ({ number, row: rowOf(line) }));
  const unreadable = parsed.filter(({ row }) => !row);
  const rows = [...new Map(asPairs(parsed.map(({ row }) => row).filter(Boolean))).values()];
  if (!rows.length) return say(`${name} holds no corrections. Choose a file that a report saved.`);
  const ours = rows.filter(isOfThisRun);
  const inPage = ours.filter((row) => claimsById.has(row.id));
  if (ours.length < rows.length && !inPage.length) {
    return say(`${name} is about other claims than these, so nothing was loaded.`);
  }
  readStorage();
  const differing = ours.filter((row) => keptRow(row.id) && !isSameWork(row, keptRow(row.id)));
  const before = ours.map((row) => [row.id, keptRow(row.id) ?? null]);
  const wasEmpty = !keptRows().length;
  keepRows(asPairs(ours.filter((row) => !keptRow(row.id))));
  if (wasEmpty) markSaved();
  const undo = { Undo: () => keepRows(before) };
  const replace = () => {
    keepRows(asPairs(differing));
    say(`Replaced ${count(differing.length)} of yours with those of ${name}.`, undo);
  };
  const notes = [
    `Loaded ${plural(ours.length - differing.length, "correction")} from ${name}.`,
    ours.length > inPage.length &&
      `For claims that this page does not show: ${count(ours.length - inPage.length)}, which Save includes.`,
    differing.length && `Differing from yours, which were kept: ${count(differing.length)}.`,
    rows.length > ours.length &&
      `Left out, being about other claims: ${count(rows.length - ours.length)}.`,
    unreadable.length &&
      `Left out, being no correction: ${plural(unreadable.length, "line")}, first line ${unreadable[0].number}.`,
  ];
  return say(
    notes.filter(Boolean).join(" "),
    differing.length ? { "Use the file's": replace, ...undo } : undo,
  );
}

async function loadFile() {
  const [file] = byId("file").files;
  byId("file").value = "";
  if (!file) return;
  if (file.size > LARGEST_FILE_MB * 1e6)
    say(`${file.name} is over ${LARGEST_FILE_MB} MB, too large for a file of corrections.`);
  else takeIn(file.name, await file.text().catch(() => ""));
}

// A job that is run again with another model or setting is another run, of the same claims.
function offerEarlierWork() {
  const earlier = () => {
    const rows = storedRows((key) => key !== report.key).filter(
      ([id, row]) =>
        row && keptRow(id) === undefined && claimsById.has(id) && isAbout(row, claimsById.get(id)),
    );
    return [...new Map(rows)];
  };
  const found = earlier().length;
  byId("earlier").hidden = !found;
  refill(
    byId("earlier"),
    `This browser holds ${plural(found, "correction")} of these claims from another run. `,
    button("Take them over", () => {
      keepRows(earlier());
      byId("earlier").hidden = true;
    }),
  );
}

export function startFiles() {
  const showCount = () => {
    const rows = keptRows().length;
    byId("save").disabled = !rows;
    byId("unsaved").hidden = !isUnsaved();
    byId("save").textContent = rows ? `Save ${plural(rows, "correction")}` : "Save corrections";
  };
  showCount();
  onCorrection(showCount);
  byId("save").addEventListener("click", saveFile);
  byId("load").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", loadFile);
  offerEarlierWork();
}
