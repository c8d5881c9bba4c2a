// One claim: its line in the list, and what that opens to.

// Offsets count code points, as Python does.
function withRoles(text, spans) {
  const letters = Array.from(text);
  const piece = (start, end) => letters.slice(start, end).join("");
  let done = 0;
  const pieces = spans.map(({ start, end, type, role }) => {
    const before = piece(done, start);
    done = end;
    return [before, html(`mark.${type}`, { title: roleName(role) }, piece(start, end))];
  });
  return html("p.text", { dir: "auto" }, pieces, piece(done));
}

const tag = (text, tone = "unknown", title = null) => html(`span.tag.${tone}`, { title }, text);

function sentenceItem(claim, sentence, position) {
  const { stance, link, source } = sentence;
  const title = sentence.title || (report.evidence_column ? "Given with the claim" : sentence.page);
  return html(`li.sentence${sentence.read === false ? ".unread" : ""}`, {},
    html("b.position", {}, position + 1),
    html("div", {},
      html("div.origin", {},
        link ? html("a", { href: link, target: "_blank", rel: "noopener noreferrer", title: link }, title)
          : html("strong", {}, title),
        html("span", {}, `${source && !link ? `${source}, ` : ""}line ${sentence.line}`),
        sentence.trust !== null && tag(`trust ${sentence.trust}`, "unknown", "Your weight for this source"),
        sentence.hop && tag("second hop", "unknown", "Reached through another sentence"),
        sentence.gold && tag("gold", "plain", "Part of the labelled evidence"),
        sentence.read === false && tag("unread", "unknown", "Ranked too low for the verifier to read"),
        sentence.conflicts && tag("conflicts", "warning")),
      withRoles(sentence.text, sentence.spans)),
    html("div.aside", {},
      stance && html(`span.stance.${VERDICTS[stance.verdict].tone}`, { title: "The verdict from this sentence alone" },
        `${VERDICTS[stance.verdict].stance} ${percent(stance.confidence)}`),
      html("label.cite", { title: "Save this sentence as evidence for your label" },
        html("input", { type: "checkbox", checked: isCited(claim, sentence) && "" }), "Cite")));
}

function reviewButtons(claim, body, changed) {
  const boxes = () => [...body.querySelectorAll(".cite input")];
  const label = () => corrections.byId.get(claim.id)?.label;
  const show = () => {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", LABELS[i] === label()));
    body.classList.toggle("citing", !report.evidence_column && ["SUPPORTS", "REFUTES"].includes(label()));
  };
  const set = (chosen) => {
    corrections.set(claim, chosen, claim.evidence.filter((_, position) => boxes()[position].checked));
    show();
    changed();
  };
  const buttons = LABELS.map((choice) => html(`button.${VERDICTS[choice].tone}`, {
    type: "button",
    click: () => set(choice === label() ? null : choice),
  }, VERDICTS[choice].name));
  body.addEventListener("change", (event) => event.target.closest(".cite") && set(label()));
  show();
  return html("div.review", { role: "group", "aria-label": "Your label" }, html("h4", {}, "Your label"), buttons);
}

function claimBody(claim, changed) {
  const body = html("div.body");
  const facts = [
    ["id", claim.id],
    claim.gold_label && ["labelled", VERDICTS[claim.gold_label].name],
    claim.error && ["error", ERRORS[claim.error]],
    claim.paragraph_verdict && ["paragraph", VERDICTS[claim.paragraph_verdict].name],
    claim.pages && ["pages", claim.pages.join(", ") || "none"],
    ...claim.columns,
  ].filter(Boolean);
  const lacksStances = claim.verdict && claim.evidence.some((sentence) => !sentence.stance);
  return filled(body, {}, [
    html("div.reading", {},
      html("div.statement", {},
        html("h4", {}, claim.resolved ? "Claim, with its subject from the context" : "Claim"),
        withRoles(claim.statement, claim.spans),
        html("dl", {}, facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))))),
      claim.verdict && bars(LABELS.map((label, i) =>
        [VERDICTS[label].name, claim.probabilities[i], percent(claim.probabilities[i]), VERDICTS[label].tone]))),
    !claim.pages && html("div.heading", {}, html("h4", {}, "Evidence"),
      claim.graph && ["verb", "argument", "location", "temporal"].map((type) =>
        html(`mark.${type}`, {}, type === "temporal" ? "time" : type))),
    claim.conflict && html("p.conflict", {},
      "The evidence conflicts: one sentence supports the claim and another refutes it. Check that they speak of the same thing."),
    !claim.pages && claim.evidence.length === 0 && html("p.note", {}, "Nothing that bears on the claim was found."),
    html("ol.evidence", {}, claim.evidence.map((sentence, position) => sentenceItem(claim, sentence, position))),
    lacksStances && html("p.note", {}, "Run ", html("code", {}, "dream report"), " on this run to get every sentence's own stance."),
    reviewButtons(claim, body, changed),
    claim.graph && graphFigure(claim),
  ]);
}

function claimItem(claim) {
  const tags = html("span.tags");
  const showTags = () => {
    const label = corrections.byId.get(claim.id)?.label;
    tags.replaceChildren(...[
      claim.conflict && tag("conflict", "warning"),
      ...claim.flags.map((flag) => tag(flagName(flag))),
      isWrong(claim) && tag(`label: ${VERDICTS[claim.gold_label].name.toLowerCase()}`),
      label && tag(label === claim.verdict ? "confirmed" : `you: ${VERDICTS[label].name.toLowerCase()}`, "plain"),
    ].filter(Boolean));
  };
  showTags();
  const item = html("details.claim", {
    toggle: () => item.open && item.children.length === 1 && item.append(claimBody(claim, showTags)),
  }, html("summary", {},
    claim.verdict && [badge(claim.verdict), html("span.number", {}, percent(claim.confidence))],
    html("span.text", { dir: "auto" }, claim.claim),
    tags));
  return item;
}

const isWrong = (claim) => Boolean(claim.verdict && claim.gold_label && claim.gold_label !== claim.verdict);
