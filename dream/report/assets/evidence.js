// What the judge read: marked in the sources that came with the claim, or else as one passage.

import { button, filled, html, percent, report, tag, VERDICTS, withSpans } from "./elements.js";
import { citeBox } from "./review.js";

const GAP = " […] ";

const readPositions = (claim) =>
  claim.reading_order.filter((position) => claim.evidence[position].read !== false);

// The spans of a sentence that stand in place of the wrong words, in order and apart.
export const heldAgainst = (claim, position) =>
  claim.held_against
    .filter(([where]) => where === position)
    .map(([, ...span]) => span)
    .sort(([first], [second]) => first - second)
    .filter(([start], i, all) => !i || all[i - 1][1] <= start);

function markedSentence(claim, position) {
  const sentence = claim.evidence[position];
  const { stance } = sentence;
  const marked = (words) => html("mark.against", words);
  const against = heldAgainst(claim, position).map((span) => [...span, marked]);
  return html(
    `span.sentence${sentence.read === false ? "" : sentence.neighbour ? ".read" : ".read.lead"}`,
    { title: sentence.place ?? null, "data-position": position },
    citeBox(claim, sentence),
    html("span.words", withSpans(sentence.text ?? "", against)),
    stance &&
      tag(
        `${VERDICTS[stance.verdict].stance} alone, ${percent(stance.confidence)}`,
        VERDICTS[stance.verdict].tone,
      ),
    sentence.hop && tag("second hop", "unknown", "Reached through another sentence"),
    sentence.gold && tag("gold", "plain", "Part of the labelled evidence"),
  );
}

function origin({ name, link, source, place, trust }) {
  const opensApart = { target: "_blank", rel: "noopener noreferrer" };
  return html(
    "div.origin",
    link ? html("a", { href: link, title: link, ...opensApart }, name) : html("strong", name),
    html("span.note", [!link && source !== name && source, place].filter(Boolean).join(", ")),
    trust && tag(`trust ${trust}`, "unknown", "Your weight for this source"),
  );
}

// The sentences at `positions`, as running text under the name of each document.
export function passage(claim, positions) {
  const documents = Map.groupBy(positions, (position) => {
    const { page, index } = claim.evidence[position];
    return JSON.stringify([page, index]);
  });
  return [...documents.values()].map((own) => {
    const lineOf = (i) => claim.evidence[own[i]].line;
    const text = own.map((position, i) => [
      i > 0 && (lineOf(i) === lineOf(i - 1) + 1 ? " " : GAP),
      markedSentence(claim, position),
    ]);
    return html(
      "div.document",
      origin(claim.evidence[own[0]]),
      html("p.text", { dir: "auto" }, text),
    );
  });
}

function sourceText(claim, number) {
  const source = report.sources[number];
  const positions = new Map(claim.evidence.map(({ at }, position) => [String(at), position]));
  const blocks = [];
  const newParagraph = () => blocks.push(html("p.text", { dir: "auto" }));
  for (const [place, entry] of source.lines.entries()) {
    const [line, text, opens, heading] = entry ?? [];
    if (heading) blocks.push(html("p.note", { dir: "auto" }, heading));
    if (opens || heading || !blocks.length) newParagraph();
    const position = positions.get(String([number, place]));
    if (position !== undefined) blocks.at(-1).append(markedSentence(claim, position), " ");
    else if (entry)
      blocks.at(-1).append(html("span.sentence", citeBox(claim, { ...source, line }), text), " ");
    else if (source.lines[place - 1]) blocks.at(-1).append(GAP);
  }
  return html("div.document", origin(source), blocks);
}

// To the words that were held against the claim, or else to the best sentence that was read.
export function scrollToEvidence(side) {
  const pane = side.querySelector(".sources");
  const leads = [...side.querySelectorAll(".lead")];
  const best = leads.sort((first, second) => first.dataset.position - second.dataset.position)[0];
  const target = side.querySelector(".against") ?? best;
  if (pane && target) pane.scrollTop = target.offsetTop - pane.clientHeight / 3;
}

function nothingRead(claim) {
  if (!claim.asserts) return "This sentence asserts nothing, so it was not checked.";
  if (claim.pages) return `Pages found: ${claim.pages.join(", ") || "none"}.`;
  return claim.evidence.length
    ? "None of the evidence was read, so nothing settles the claim."
    : "Nothing that bears on the claim was found.";
}

export function evidenceSide(claim, hasRoom = true) {
  const read = readPositions(claim);
  const side = html("div.evidence");
  const citing = button("Cite another sentence", () =>
    citing.setAttribute("aria-pressed", side.classList.toggle("citing")),
  );
  const hasSources = hasRoom && claim.sources;
  const isKnown = claim.evidence.some((sentence) => sentence.read);
  const parts = [
    html("h3", hasSources ? "Sources" : isKnown ? "What the judge read, together" : "Evidence"),
    !read.length && html("p", nothingRead(claim)),
    hasSources
      ? html(
          "div.sources",
          { tabindex: 0 },
          claim.sources.map((number) => sourceText(claim, number)),
        )
      : passage(claim, read),
    hasRoom &&
      (hasSources || read.length > 0) &&
      html(
        "p.note.legend",
        hasSources && html("span.read.lead", "read for this claim"),
        claim.held_against.length > 0 && html("mark.against", "in place of the wrong words"),
        html("span", "☐ Cite a sentence"),
        hasSources && citing,
      ),
  ];
  return filled(side, parts);
}
