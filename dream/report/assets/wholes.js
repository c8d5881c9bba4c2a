// An answer or a draft as it was written, each sentence coloured by its verdict.

import { claimBody, claimLine, factList, verdictOf } from "./claim.js";
import { watch } from "./corrections.js";
import {
  count,
  html,
  labelName,
  percent,
  plural,
  report,
  tag,
  VERDICTS,
  withSpans,
} from "./elements.js";

function sentenceSpan(claim, text) {
  const tone = claim.verdict ? VERDICTS[claim.verdict].tone : "unchecked";
  const span = html(`span.said.${tone}`, {}, text);
  watch(claim, ({ label }) => {
    const verdict = claim.verdict
      ? `${labelName(claim.verdict)} ${percent(claim.confidence)}`
      : "Not checked";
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
  return { element: html("div.written", {}, lines), spans };
}

export function wholeHeading(whole) {
  const checked = whole.sentences
    .map(([place]) => report.claims[place])
    .filter((claim) => claim.verdict);
  const supported = checked.filter((claim) => claim.verdict === "SUPPORTS").length;
  return [
    html(
      "div.line",
      {},
      verdictOf(whole),
      whole.id && html("h3", {}, whole.id),
      html(
        "span.note",
        {},
        checked.length > 0 &&
          `${count(supported)} of ${plural(checked.length, "sentence")} supported`,
        whole.left_out > 0 && `; ${count(whole.left_out)} more not in this page, or rejected`,
      ),
      html(
        "span.tags",
        {},
        whole.against_label && tag(`label: ${labelName(whole.gold_label).toLowerCase()}`),
      ),
    ),
    whole.question && factList([["question", whole.question]]),
  ];
}

// A sentence opens below the line that it ends in.
function sentenceHandle(claim, control) {
  const panel = html("div.opened");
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
    if (!isOpen) return panel.remove();
    if (!panel.children.length)
      panel.append(html("div.line", {}, claimLine(claim)), claimBody(claim));
    return control.parentNode.after(panel);
  };
  return { claim, control, panel, setOpen };
}

export function wholeEntry(whole) {
  const { element: text, spans } = wholeText(whole);
  return {
    item: { ...whole, number: spans[0][0].number, draw: spans[0][0].draw },
    element: html("article.whole", {}, wholeHeading(whole), text),
    handles: spans.map(([claim, span]) => sentenceHandle(claim, span)),
  };
}
