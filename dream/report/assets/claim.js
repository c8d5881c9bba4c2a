// One claim: its line in the list, and what that opens to.

import { watch } from "./corrections.js";
import {
  badge,
  ERRORS,
  flagName,
  html,
  LABELS,
  labelName,
  percent,
  refill,
  report,
  tag,
  VERDICTS,
} from "./elements.js";
import { graphFold } from "./graph.js";
import { reasonPanel, sentenceItem } from "./reason.js";
import { labelButtons } from "./review.js";

const MOST_SENTENCES_UNFOLDED = 5;

export function factList(facts) {
  return html(
    "dl",
    {},
    facts
      .filter(Boolean)
      .map(([name, value]) =>
        html("div", {}, html("dt", {}, name), html("dd", { dir: "auto" }, value)),
      ),
  );
}

function otherEvidence(claim) {
  const deciding = claim.reason.deciding.map(({ position }) => position);
  const others = claim.reading_order.filter((position) => !deciding.includes(position));
  const isOpen = claim.conflict || others.length <= MOST_SENTENCES_UNFOLDED;
  return (
    others.length > 0 &&
    html(
      "details.fold",
      { open: isOpen && "" },
      html("summary", {}, `Other evidence (${others.length})`),
      html(
        "ol.evidence",
        {},
        others.map((position) => sentenceItem(claim, { position })),
      ),
    )
  );
}

export function claimBody(claim) {
  const chances =
    claim.verdict &&
    !claim.probabilities.includes(null) &&
    html(
      "p.chances.note",
      {},
      LABELS.map((label, i) =>
        html("span", {}, `${VERDICTS[label].name} ${percent(claim.probabilities[i])}`),
      ),
    );
  return html(
    "div.body",
    {},
    reasonPanel(claim),
    html("div.judging", {}, labelButtons(claim), chances),
    claim.graph && claim.evidence.length > 0 && graphFold(claim),
    otherEvidence(claim),
    factList([
      ["id", claim.id],
      claim.gold_label && ["labelled", labelName(claim.gold_label)],
      report.run?.errors && claim.error && ["error", ERRORS[claim.error]],
      claim.paragraph_verdict && ["whole text", VERDICTS[claim.paragraph_verdict].name],
      ...claim.columns,
    ]),
  );
}

export function verdictOf({ verdict, confidence }) {
  return verdict && [badge(verdict), html("span.number", {}, percent(confidence))];
}

// The verdict, the claim as typed, and tags.
export function claimLine(claim) {
  const tags = html("span.tags");
  watch(claim, ({ label }) =>
    refill(
      tags,
      claim.conflict && tag("conflict", "warning"),
      claim.flags.map((flag) => tag(flagName(flag))),
      claim.against_label &&
        claim.gold_label &&
        tag(`label: ${labelName(claim.gold_label).toLowerCase()}`),
      label &&
        tag(
          label === claim.verdict ? "confirmed" : `you: ${labelName(label).toLowerCase()}`,
          "plain",
        ),
    ),
  );
  return [verdictOf(claim), html("span.text", { dir: "auto" }, claim.claim), tags];
}

// An entry of the list has a handle for each of its claims: what to focus, and how to open it.
export function claimEntry(claim) {
  const control = html("summary.line", {}, claimLine(claim));
  const element = html("details.claim", {}, control);
  const setOpen = (isOpen) => {
    if (isOpen && element.children.length === 1) element.append(claimBody(claim));
    element.open = isOpen;
  };
  return { item: claim, element, handles: [{ claim, control, panel: element, setOpen }] };
}
