// One claim: its line in the list, and what that opens to.

import { watch } from "./corrections.js";
import {
  badge,
  ERRORS,
  flagName,
  html,
  LABELS,
  labelName,
  outcome,
  percent,
  refill,
  report,
  tag,
  VERDICTS,
} from "./elements.js";
import { evidenceSide, passage, scrollToEvidence } from "./evidence.js";
import { graphFold } from "./graph.js";
import { claimSide } from "./reason.js";
import { labelButtons } from "./review.js";

export function factList(facts) {
  return html(
    "dl",
    facts
      .filter(Boolean)
      .map(([name, value]) => html("div", html("dt", name), html("dd", { dir: "auto" }, value))),
  );
}

function otherEvidence(claim) {
  const others = claim.reading_order.filter((position) => claim.evidence[position].read === false);
  return (
    others.length > 0 &&
    !claim.sources &&
    html(
      "details.fold",
      { open: claim.conflict && "" },
      html("summary", `Other evidence, not read (${others.length})`),
      passage(claim, others),
    )
  );
}

// `evidence` is its `evidenceSide`, unless that stands elsewhere.
export function claimBody(claim, evidence) {
  const chances = claim.probabilities?.map((share, i) =>
    html("span", `${VERDICTS[LABELS[i]].name} ${percent(share)}`),
  );
  return html(
    "div.body",
    html("div.reason", claimSide(claim), evidence),
    html("div.judging", labelButtons(claim), html("p.chances.note", chances)),
    claim.graph && claim.evidence.length > 0 && graphFold(claim),
    otherEvidence(claim),
    factList([
      ["id", claim.id],
      claim.question && !claim.whole && ["question", claim.question],
      claim.gold_label && ["labelled", labelName(claim.gold_label)],
      report.run?.errors && claim.error && ["error", ERRORS[claim.error]],
      claim.whole && ["whole text", labelName(claim.whole.verdict)],
      ...claim.columns,
    ]),
  );
}

export function verdictOf(item) {
  const sure =
    LABELS.includes(outcome(item)) && item.confidence !== null && percent(item.confidence);
  return item.verdict && [badge(outcome(item)), html("span.number", sure)];
}

// The verdict, the claim as typed, and tags.
export function claimLine(claim, hasText = true) {
  const tags = html("span.tags");
  watch(claim, ({ label }) =>
    refill(
      tags,
      claim.conflict && tag("conflict", "warning"),
      claim.flags
        .filter((flag) => !["conflict", "doubtful"].includes(flag))
        .map((flag) => tag(flagName(flag))),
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
  return [verdictOf(claim), hasText && html("span.text", { dir: "auto" }, claim.claim), tags];
}

// An entry of the list has a handle for each of its claims: what to focus, and how to open it.
export function claimEntry(claim) {
  const control = html("summary.line", claimLine(claim));
  const element = html("details.claim", control);
  const setOpen = (isOpen) => {
    if (isOpen && element.children.length === 1)
      element.append(claimBody(claim, evidenceSide(claim)));
    element.open = isOpen;
    if (isOpen) scrollToEvidence(element);
  };
  return { item: claim, element, handles: [{ claim, control, panel: element, setOpen }] };
}
