// An answer or a draft as it was written, each sentence coloured by its verdict.

import { claimBody, claimLine, factList, verdictOf } from "./claim.js";
import { watch, workOn } from "./corrections.js";
import {
  button,
  count,
  html,
  labelName,
  outcome,
  plural,
  refill,
  report,
  tag,
  VERDICTS,
  withSpans,
} from "./elements.js";
import { evidenceSide, scrollToEvidence } from "./evidence.js";
import { labelButtons } from "./review.js";

const WORST_FIRST = ["REFUTES", "NOT ENOUGH INFO", "DOUBTFUL", "SUPPORTS", "NO CLAIM"];
const rankOf = (verdict) => WORST_FIRST.indexOf(verdict);

export const worstClaim = ({ claims }) =>
  claims.toSorted(
    (first, second) =>
      rankOf(outcome(first)) - rankOf(outcome(second)) || second.confidence - first.confidence,
  )[0];

// Its own label, or else what its corrected sentences make of it. Unseen ones may still fail it.
function standing(whole) {
  const { label } = workOn(whole);
  const outcomes = whole.claims.map((claim) => workOn(claim).label ?? outcome(claim));
  const isCorrected = whole.claims.some((claim, i) => outcomes[i] !== outcome(claim));
  const all = whole.left_out ? [...outcomes, whole.verdict] : outcomes;
  const worst = WORST_FIRST[Math.min(...all.map(rankOf))];
  const followed = isCorrected ? (worst === "DOUBTFUL" ? "SUPPORTS" : worst) : whole.verdict;
  return { label, verdict: label ?? followed, outcomes };
}

function sentenceSpan(claim, text) {
  const { tone } = VERDICTS[outcome(claim) ?? "NO CLAIM"];
  const span = html(`span.said.${tone}`, text);
  if (claim.flags.includes("wrong_citation")) span.classList.add("miscited");
  watch(claim, ({ label }) => {
    const verdict = claim.verdict ? labelName(outcome(claim)) : "Not checked";
    span.title = label ? `${verdict}; your label: ${labelName(label)}` : verdict;
    span.dataset.yours = label ? `you: ${labelName(label).toLowerCase()}` : "";
  });
  return span;
}

// Its lines, and the element of each sentence in them. A sentence is never cut at a line's end.
export function wholeText(whole) {
  const spans = [];
  const pieces = withSpans(
    whole.text,
    whole.sentences.map(([place, start, end]) => [
      start,
      end,
      (text) => {
        spans.push([report.claims[place], sentenceSpan(report.claims[place], text)]);
        return spans.at(-1)[1];
      },
    ]),
  );
  const newLine = () => html("p.text", { dir: "auto" });
  const lines = [newLine()];
  for (const piece of pieces) {
    const [first, ...rest] = typeof piece === "string" ? piece.split(/\r?\n/) : [piece];
    lines.at(-1).append(first);
    for (const text of rest) lines[lines.push(newLine()) - 1].append(text);
  }
  return { element: html("div.written", lines), spans };
}

export function wholeHeading(whole, action) {
  const line = html("div.line");
  const draw = ({ label, verdict, outcomes }) => {
    const checked = outcomes.filter((each) => each && each !== "NO CLAIM");
    const among = (kind) => checked.filter((each) => each === kind).length;
    const isChanged = verdict !== whole.verdict;
    refill(
      line,
      verdictOf(isChanged ? { verdict, confidence: null } : whole),
      whole.id && html("h3", whole.id),
      html(
        "span.note",
        checked.length > 0 &&
          `${count(among("SUPPORTS"))} of ${plural(checked.length, "sentence")} supported`,
        among("DOUBTFUL") > 0 && `, ${count(among("DOUBTFUL"))} doubtful`,
        whole.left_out > 0 && `; ${count(whole.left_out)} more not in this page, or rejected`,
      ),
      html(
        "span.tags",
        whole.claims.some(({ flags }) => flags.includes("wrong_citation")) &&
          tag("wrong citation", "warning"),
        whole.against_label && tag(`label: ${labelName(whole.gold_label).toLowerCase()}`),
        (label || isChanged) && tag(label ? "your label" : "by your corrections", "plain"),
        isChanged && tag(`was: ${labelName(whole.verdict).toLowerCase()}`),
      ),
      action,
    );
  };
  watch(whole, draw, standing);
  return [line, whole.question && factList([["question", whole.question]])];
}

// With room, the reason opens below the sentence's line and the evidence beside the text. On a
// phone, both open right after the sentence.
function sentenceHandle(claim, control, aside) {
  const panel = html("div.opened");
  let evidence;
  control.tabIndex = 0;
  control.role = "button";
  control.ariaExpanded = false;
  control.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    control.click();
  });
  const setOpen = (isOpen) => {
    control.ariaExpanded = isOpen;
    if (!isOpen) {
      for (const part of [panel, evidence]) part?.remove();
      return;
    }
    evidence ??= evidenceSide(claim);
    if (!panel.children.length)
      panel.append(html("div.line", claimLine(claim, false)), claimBody(claim));
    const isNarrow = matchMedia("(max-width: 900px)").matches;
    (isNarrow ? control : control.parentNode).after(panel);
    (isNarrow ? panel.querySelector(".reason") : aside).append(evidence);
    scrollToEvidence(evidence);
    if (isNarrow) control.scrollIntoView();
    else panel.querySelector(".statement").scrollIntoView({ block: "nearest" });
  };
  return { claim, control, panel, setOpen };
}

export function wholeEntry(whole) {
  const { element: text, spans } = wholeText(whole);
  const aside = html("aside", !whole.is_section && labelButtons(whole, "The whole answer"));
  const handles = spans.map(([claim, span]) => sentenceHandle(claim, span, aside));
  const worstOne = worstClaim(whole);
  const worst = handles.find(({ claim }) => claim === worstOne);
  const toggle = button("", () =>
    (handles.find(({ panel }) => panel.isConnected) ?? worst).control.click(),
  );
  toggle.className = "read-whole";
  toggle.ariaLabel = "Open or close its sources";
  return {
    item: { ...whole, number: spans[0][0].number, draw: spans[0][0].draw },
    element: html("article.whole", wholeHeading(whole, toggle), html("div.sides", text, aside)),
    handles,
  };
}
