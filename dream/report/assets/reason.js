// What is wrong with a claim, beside what says so. Each side says how it is known.

import { correct, watch, workOn } from "./corrections.js";
import { html, percent, plural, refill, tag, VERDICTS, withSpans } from "./elements.js";
import { citeBox, marksOn, wordPicker } from "./review.js";

const NOT_THE_MODEL = "from comparing words, not from the model";

function marksNote(claim, work) {
  const { marks, marked_by: markedBy } = claim.reason;
  if (work.wrong)
    return work.wrong.length ? "You marked these words as wrong." : "You marked no word as wrong.";
  if (markedBy === "run")
    return marks.length
      ? `The run marked these words as unsupported: ${claim.objections.join(", ")}.`
      : "The run marked no word as unsupported.";
  if (markedBy !== "words") return "";
  const evidence = claim.verdict === "REFUTES" ? "deciding evidence" : "evidence that was read";
  return marks.length
    ? `The ${evidence} lacks the marked words. That comes ${NOT_THE_MODEL}.`
    : `Nothing is marked: the ${evidence} has all of these words, if not in this sense.`;
}

function claimSide(claim) {
  const wording = html("div");
  const note = html("p.note");
  const toggle = html("button.mark-words", { type: "button" });
  let picker;
  let isPicking = false;
  const draw = () => {
    const work = workOn(claim);
    toggle.textContent = isPicking
      ? "These are the wrong words"
      : marksOn(claim).length
        ? "Correct the marks"
        : "Mark wrong words";
    note.textContent = isPicking
      ? "Click a word to mark it, and again to clear it."
      : marksNote(claim, work);
    if (!isPicking) {
      const marks = marksOn(claim).map((span) => [
        ...span,
        (words) => html("mark.wrong", {}, words),
      ]);
      refill(wording, html("p.text", { dir: "auto" }, withSpans(claim.text, marks)));
    } else if (!picker.parentNode) refill(wording, picker);
  };
  const setPicking = (value) => {
    isPicking = value;
    picker ??= wordPicker(claim);
    draw();
    ((value && picker.querySelector("[tabindex='0']")) || toggle).focus();
  };
  toggle.addEventListener("click", (event) => {
    // The second click of a double one must not confirm marks that nobody has looked at.
    if (event.detail > 1) return;
    if (isPicking) correct(claim, (work) => ({ wrong: marksOn(claim, work) }));
    setPicking(!isPicking);
  });
  watch(claim, draw);
  return html(
    "div.statement",
    { keydown: (event) => event.key === "Escape" && isPicking && setPicking(false) },
    html("h3", {}, claim.resolved ? "Claim, as the model read it" : "Claim"),
    wording,
    note,
    toggle,
  );
}

function sentenceOrigin(sentence) {
  const { link, source, stance } = sentence;
  const place = [!link && source !== sentence.name && source, sentence.place]
    .filter(Boolean)
    .join(", ");
  return html(
    "div.origin",
    {},
    link
      ? html(
          "a",
          { href: link, target: "_blank", rel: "noopener noreferrer", title: link },
          sentence.name,
        )
      : html("strong", {}, sentence.name),
    html("span.note", {}, place),
    stance &&
      html(
        `span.stance.${VERDICTS[stance.verdict].tone}`,
        { title: "The verdict from this sentence alone" },
        `${VERDICTS[stance.verdict].stance} ${percent(stance.confidence)}`,
      ),
    sentence.trust !== null &&
      tag(`trust ${sentence.trust}`, "unknown", "Your weight for this source"),
    sentence.hop && tag("second hop", "unknown", "Reached through another sentence"),
    sentence.gold && tag("gold", "plain", "Part of the labelled evidence"),
    sentence.read === false && tag("unread", "unknown", "Ranked too low for the verifier to read"),
    sentence.conflicts && tag("conflicts", "warning"),
  );
}

export function sentenceItem(claim, { position, shared = [], against = [] }) {
  const sentence = claim.evidence[position];
  const spans = [
    ...shared.map((span) => [...span, (words) => html("b", {}, words)]),
    ...against.map((span) => [...span, (words) => html("mark.against", {}, words)]),
  ];
  return html(
    `li.sentence${sentence.read === false ? ".unread" : ""}`,
    {},
    html("b.position", {}, position + 1),
    html(
      "div",
      {},
      sentenceOrigin(sentence),
      html("p.text", { dir: "auto" }, withSpans(sentence.text, spans)),
    ),
    citeBox(claim, sentence),
  );
}

// A heading, and how these sentences came to be chosen: see `_deciding` in reason.py.
function basisInWords(claim) {
  const { basis, deciding } = claim.reason;
  const read = plural(
    claim.evidence.filter((sentence) => sentence.read !== false).length,
    "sentence",
  );
  const isOpen = claim.verdict === "NOT ENOUGH INFO";
  if (!claim.asserts) return ["Evidence", "This sentence asserts nothing, so it was not checked."];
  if (claim.pages) return ["Pages found", claim.pages.join(", ") || "None."];
  return {
    none: [
      "Evidence",
      claim.evidence.length
        ? "What was found ranked too low to be read, so nothing settles the claim."
        : "Nothing that bears on the claim was found.",
    ],
    only: isOpen
      ? [
          "Nearest evidence",
          "The verifier read this sentence alone, and it does not settle the claim.",
        ]
      : ["Deciding evidence", "The verifier read this sentence alone."],
    marked: [
      isOpen ? "Nearest evidence" : "Deciding evidence",
      `Of the ${read} read, the verifier held the marked words against these.`,
    ],
    alone: ["Deciding evidence", `Of the ${read} read, this one gives the same verdict by itself.`],
    together: [
      "Deciding evidence",
      `No sentence that was tried alone gives the verdict: it rests on the ${read} read, together.${
        claim.evidence.filter((sentence) => sentence.read).length > deciding.length
          ? ` The choice of these comes ${NOT_THE_MODEL}.`
          : ""
      }`,
    ],
    nearest: [
      "Nearest evidence",
      `${isOpen ? `The claim is not settled by the ${read} read. ` : ""}That this is the nearest comes ${NOT_THE_MODEL}.`,
    ],
    words: [
      "Most likely the deciding evidence",
      `The verdict rests on ${read}. This choice among them comes ${NOT_THE_MODEL}.`,
    ],
    ranked: [
      "Most likely the deciding evidence",
      `The verdict rests on ${read}. This is the best ranked that may have decided it; the verifier was not asked which did.`,
    ],
  }[basis];
}

function evidenceSide(claim) {
  const { deciding } = claim.reason;
  const [heading, note] = basisInWords(claim);
  const has = (kind) => deciding.some((sentence) => sentence[kind].length > 0);
  return html(
    "div.deciding",
    {},
    html("h3", {}, heading),
    deciding.length > 0 &&
      html(
        "ol.evidence",
        {},
        deciding.map((sentence) => sentenceItem(claim, sentence)),
      ),
    html(deciding.length ? "p.note" : "p", {}, note),
    (has("shared") || has("against")) &&
      html(
        "p.note.legend",
        {},
        claim.held_against.length ? "" : "By comparing words:",
        has("shared") && html("b", {}, "bold is also in the claim"),
        has("against") && html("mark.against", {}, "stands in place of the marked"),
      ),
  );
}

export function reasonPanel(claim) {
  return [
    html("div.reason", {}, claimSide(claim), evidenceSide(claim)),
    claim.conflict &&
      html(
        "p.conflict",
        {},
        "The evidence conflicts: one sentence supports the claim and another refutes it. Check that they speak of the same thing.",
      ),
  ];
}
