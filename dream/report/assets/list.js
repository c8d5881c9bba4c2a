// The list: which entries it holds, which claims are open, and moving among them.

import { claimEntry } from "./claim.js";
import { onCorrection, workOn } from "./corrections.js";
import { byId, count, labelName, plural, report, say } from "./elements.js";
import {
  chosen,
  claimTest,
  clearFilters,
  filterNote,
  hasChosenVerdict,
  isNarrowed,
  isReviewed,
  readAddress,
  sortKey,
  writeAddress,
} from "./filters.js";
import { wholeEntry, worstClaim } from "./wholes.js";

const MOST_OPENED_AT_FIRST = 3;

const entriesByView = {};
// In the order of opening.
const opened = new Set();
let listed = [];

function allEntries() {
  const view = chosen("view");
  entriesByView[view] ??= (
    view === "wholes" ? report.wholes.map(wholeEntry) : report.claims.map(claimEntry)
  ).map(wired);
  return entriesByView[view];
}

export const listedEntries = () => listed;
const listedHandles = () => listed.flatMap((entry) => entry.handles);
const openHandles = () => [...opened].filter((handle) => handle.control.isConnected);
const rememberView = () => writeAddress(openHandles().map(({ claim }) => claim.id));
const holdsFocus = (part) => part.contains(document.activeElement);
// An open sentence has its answer's sources and label too.
const hasFocus = ({ control, panel }) =>
  holdsFocus(control) ||
  holdsFocus(panel) ||
  (panel.closest(".sides")?.contains(document.activeElement) &&
    !document.activeElement.matches(".said"));

function setHandleOpen(handle, isOpen) {
  // A whole text has one sentence open at a time.
  for (const other of isOpen ? handle.siblings : [handle])
    if (opened.delete(other)) other.setOpen(false);
  if (isOpen) {
    opened.add(handle);
    handle.setOpen(true);
  }
}

function wired(entry) {
  for (const handle of entry.handles) {
    handle.siblings = entry.handles;
    handle.control.addEventListener("click", (event) => {
      event.preventDefault();
      setHandleOpen(handle, !opened.has(handle));
      rememberView();
    });
  }
  return entry;
}

function visit(handle) {
  setHandleOpen(handle, true);
  handle.control.focus({ preventScroll: true });
  handle.control.scrollIntoView();
}

// The open claim that the keys act on: the one with the focus, else the last that was opened.
export function currentHandle() {
  const focused = listedHandles().find(hasFocus);
  return focused ? opened.has(focused) && focused : openHandles().at(-1);
}

export function move(step) {
  const handles = step > 0 ? listedHandles() : listedHandles().reverse();
  const from = handles.find(hasFocus) ?? openHandles().at(-1);
  const next = handles
    .slice(handles.indexOf(from) + 1)
    .find((handle) => handle.passes && handle.claim.asserts);
  if (!next) return;
  if (from) setHandleOpen(from, false);
  visit(next);
  rememberView();
}

// Moves only what must move, since an element that is put back has lost the focus.
function arrange(parent, elements) {
  const wanted = new Set(elements);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}

export function listedInWords() {
  const total = allEntries().length;
  if (chosen("view") === "claims") return `${count(listed.length)} of ${count(total)}`;
  const texts = plural(total, report.wholes[0].is_section ? "section" : "text");
  const matching = listedHandles().filter((handle) => handle.passes).length;
  return `${count(listed.length)} of ${texts}${isNarrowed() ? `, in ${plural(matching, "sentence")}` : ""}`;
}

// An answer is listed by its own verdict, and a section by those of its sentences.
function showList() {
  const passes = claimTest();
  const key = sortKey();
  const isListed = ({ item, handles }) => {
    const found = handles.filter(({ claim }) => passes(claim));
    for (const handle of handles) {
      handle.passes = found.includes(handle) && hasChosenVerdict(handle.claim);
      handle.control.classList.toggle("passed-over", !handle.passes);
    }
    return item.is_section
      ? handles.some((handle) => handle.passes)
      : found.length > 0 && hasChosenVerdict(item);
  };
  listed = allEntries()
    .filter(isListed)
    .sort((first, second) => key(first.item) - key(second.item));
  arrange(
    byId("claims"),
    listed.map((entry) => entry.element),
  );
  const reviewed = report.claims.filter(isReviewed).length;
  byId("count").textContent = listedInWords();
  byId("reviewed").textContent = reviewed ? `, ${count(reviewed)} reviewed` : "";
  byId("colours").hidden = chosen("view") !== "wholes";
  byId("explained").textContent = filterNote();
  byId("clear").setAttribute("aria-disabled", !isNarrowed());
}

function showFromTop() {
  showList();
  if (byId("listing").getBoundingClientRect().top < 0) scrollToList();
  rememberView();
}

const scrollToList = () => scrollBy(0, byId("listing").getBoundingClientRect().top);

// A label may take the claim at hand out of the list. Then the next one takes its place.
function showCorrected() {
  const before = listedHandles();
  const working = before.find(hasFocus);
  showList();
  if (working && !working.control.isConnected) {
    const { whole } = working.claim;
    const item = whole && workOn(whole).label ? whole : working.claim;
    const [{ id }, { label }] = [item, workOn(item)];
    setHandleOpen(working, false);
    const next = before
      .slice(before.indexOf(working))
      .find((handle) => handle.control.isConnected && handle.passes);
    if (next) visit(next);
    else byId("clear").focus();
    if (label)
      say(`Claim ${id} is labelled ${labelName(label)}, and has left this list.`, {
        "Show it": () => openClaims([id]),
      });
  }
  if (before.length !== listedHandles().length) rememberView();
}

// The filters give way if they hide the last of these claims.
function openClaims(ids) {
  const handles = allEntries().flatMap((entry) => entry.handles);
  // An answer's id opens its worst sentence.
  const wanted = ids.map((id) => {
    const whole = report.wholes.find((each) => each.id === id && !each.is_section);
    return handles.find(({ claim }) => (whole ? claim === worstClaim(whole) : claim.id === id));
  });
  if (wanted.includes(undefined))
    say(`This page does not hold the claim ${ids[wanted.indexOf(undefined)]}.`);
  const found = wanted.filter(Boolean);
  if (!found.length) return;
  if (!found.at(-1).control.isConnected) {
    clearFilters();
    showList();
  }
  for (const handle of found) setHandleOpen(handle, true);
  visit(found.at(-1));
  rememberView();
}

function followAddress() {
  const ids = readAddress();
  for (const handle of [...opened]) setHandleOpen(handle, false);
  showList();
  if (location.hash) scrollToList();
  openClaims(ids);
}

// After the first click of a double one, something else may lie under the pointer.
function ignoreSecondClicks() {
  let wasOnLabel = false;
  addEventListener(
    "click",
    (event) => {
      if (event.detail <= 1) wasOnLabel = Boolean(event.target.closest(".review button"));
      else if (wasOnLabel) {
        event.preventDefault();
        event.stopPropagation();
      }
    },
    { capture: true },
  );
}

export function startList() {
  byId("filters").addEventListener("input", showFromTop);
  byId("clear").addEventListener("click", () => {
    clearFilters();
    showFromTop();
  });
  addEventListener("hashchange", followAddress);
  onCorrection(showCorrected);
  ignoreSecondClicks();
  followAddress();
  if (!location.hash && chosen("view") === "claims" && listed.length <= MOST_OPENED_AT_FIRST) {
    for (const handle of listedHandles()) setHandleOpen(handle, true);
  }
}
