// The controls with which a reviewer labels a claim, cites sentences and marks words.

import { correct, isBlank, watch, workOn } from "./corrections.js";
import { button, html, LABELS, refill, say, VERDICTS, withSpans } from "./elements.js";

export const setLabel = (claim, label) => correct(claim, () => ({ label }));

export function withdraw(claim) {
  const before = workOn(claim);
  if (isBlank(before)) return;
  correct(claim, () => ({ label: null, cited: [], wrong: null }));
  say(`Withdrew your work on ${claim.id}.`, { Undo: () => correct(claim, () => before) });
}

export function labelButtons(claim, name = "Your label") {
  const choices = LABELS.map((label, i) =>
    html(
      `button.${VERDICTS[label].tone}`,
      {
        type: "button",
        "aria-keyshortcuts": !claim.claims && i + 1,
        click: () => setLabel(claim, label),
      },
      VERDICTS[label].name,
    ),
  );
  const withdrawal = button("Withdraw", () => withdraw(claim));
  watch(claim, (work) => {
    for (const [i, choice] of choices.entries())
      choice.setAttribute("aria-pressed", LABELS[i] === work.label);
    withdrawal.setAttribute("aria-disabled", isBlank(work));
  });
  return html(
    "div.review",
    { role: "group", "aria-label": name },
    html("h3", name),
    choices,
    withdrawal,
  );
}

export function citeBox(claim, { page, line }) {
  const isThis = (cited) => cited[0] === page && cited[1] === line;
  const box = html("input.cite", {
    type: "checkbox",
    "aria-label": "Cite",
    title: "Cite: save this sentence as evidence for your label",
    change: () =>
      correct(claim, ({ cited }) => ({
        cited: [...cited.filter((each) => !isThis(each)), ...(box.checked ? [[page, line]] : [])],
      })),
  });
  watch(claim, ({ cited }) => {
    box.checked = cited.some(isThis);
  });
  return box;
}

// [start, end] of each word, in code points.
function wordSpans(text) {
  let end = 0;
  return [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)].flatMap(
    ({ segment, isWordLike }) => {
      const start = end;
      end += Array.from(segment).length;
      return isWordLike ? [[start, end]] : [];
    },
  );
}

const isMarked = ([start, end], marks) => marks.some((mark) => start < mark[1] && mark[0] < end);

// The marks with one word changed. Marked words with only a space or hyphen between make one span.
function toggled(text, words, marks, word) {
  const letters = Array.from(text);
  const spans = [];
  for (const [start, end] of words.filter((each) => isMarked(each, marks) !== (each === word))) {
    const last = spans.at(-1);
    if (last && /^[\s-]*$/.test(letters.slice(last[1], start).join(""))) last[1] = end;
    else spans.push([start, end]);
  }
  return spans;
}

export const marksOn = (claim, work = workOn(claim)) => work.wrong ?? claim.marks;

// The claim with a button for each word. They are one tab stop, and the arrows move among them.
export function wordPicker(claim) {
  const words = wordSpans(claim.text);
  const buttons = [];
  const picker = html("p.text.picker", {
    dir: "auto",
    role: "toolbar",
    "aria-label": "The wrong words",
  });
  refill(
    picker,
    withSpans(
      claim.text,
      words.map((word) => [
        ...word,
        (text) => {
          buttons.push(
            button(text, () =>
              correct(claim, (work) => ({
                wrong: toggled(claim.text, words, marksOn(claim, work), word),
              })),
            ),
          );
          return buttons.at(-1);
        },
      ]),
    ),
  );
  const stopAt = (chosen) => {
    for (const each of buttons) each.tabIndex = each === chosen ? 0 : -1;
  };
  stopAt(buttons[0]);
  picker.addEventListener("focusin", (event) => stopAt(event.target));
  picker.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) buttons[buttons.indexOf(event.target) + step]?.focus();
  });
  watch(claim, (work) => {
    for (const [i, word] of words.entries())
      buttons[i].setAttribute("aria-pressed", isMarked(word, marksOn(claim, work)));
  });
  return picker;
}
