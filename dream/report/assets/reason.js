// What is wrong with a claim, as far as the run knows.

import { correct, watch, workOn } from "./corrections.js";
import { html, refill, withSpans } from "./elements.js";
import { marksOn, wordPicker } from "./review.js";

function marksNote({ wrong }) {
  if (!wrong) return "";
  return wrong.length ? "You marked these words as wrong." : "You marked no word as wrong.";
}

function reasons({ notes, conflict }) {
  const warning =
    "One sentence supports the claim and another refutes it. Check that they speak of the same thing.";
  return [
    [...Map.groupBy(notes, ([kind]) => kind)].map(([kind, own]) =>
      html(
        "p.why",
        { dir: "auto" },
        html("b", `${kind}: `),
        own.map(([, note]) => note).join(" · "),
      ),
    ),
    conflict && html("p.conflict", warning),
  ];
}

export function claimSide(claim) {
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
      : marksNote(work);
    if (!isPicking) {
      const marks = marksOn(claim).map((span) => [...span, (words) => html("mark.wrong", words)]);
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
    html("h3", claim.text === claim.claim ? "Claim" : "Claim, as the judge read it"),
    wording,
    reasons(claim),
    note,
    claim.asserts && toggle,
  );
}
