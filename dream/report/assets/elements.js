// Elements are built from text nodes and attributes, never parsed, so users' text stays text.

export const report = JSON.parse(document.getElementById("data").textContent);

export const VERDICTS = {
  SUPPORTS: { name: "Supported", stance: "supports", tone: "supports" },
  REFUTES: { name: "Refuted", stance: "refutes", tone: "refutes" },
  "NOT ENOUGH INFO": { name: "Not enough info", tone: "unknown" },
  DOUBTFUL: { name: "Doubtful", tone: "forgiven" },
  "NO CLAIM": { name: "No claim", tone: "unchecked" },
};
export const LABELS = Object.keys(VERDICTS).slice(0, 3);

// What is shown in the place of a verdict. A doubt that its answer forgave is no failure.
export const outcome = (item) => (item.doubtful ? "DOUBTFUL" : item.verdict);

// The page holds a source's sentence once.
for (const claim of report.claims) {
  claim.asserts = claim.verdict !== "NO CLAIM";
  for (const sentence of claim.evidence.filter(({ at }) => at)) {
    const { lines, ...source } = report.sources[sentence.at[0]];
    const [line, text] = lines[sentence.at[1]];
    Object.assign(sentence, source, { line, text });
  }
}
for (const whole of report.wholes) {
  whole.claims = whole.sentences.map(([place]) => report.claims[place]);
  for (const claim of whole.is_section ? [] : whole.claims) claim.whole = whole;
  // An answer is labelled as a claim is.
  const { question, sources, scope } = whole.claims[0];
  Object.assign(whole, { claim: whole.text, question, sources, scope });
}

export const ERRORS = {
  page_missed: "The page was not retrieved",
  sentence_missed: "The sentence was not selected",
  wrong_verdict: "The verifier misjudged",
};

const FLAGS = {
  not_english: "not in English",
  vetoed: "failed by a rule",
  pronoun_subject: "unnamed subject",
};
export const flagName = (flag) =>
  Object.hasOwn(FLAGS, flag) ? FLAGS[flag] : flag.replaceAll("_", " ");

// The run's own labels may be two-way.
export const labelName = (label) => VERDICTS[label]?.name ?? "Unsupported";

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en-US");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Only a certainty is shown as 0% or 100%.
export function percent(share, digits = 0) {
  const text = (100 * share).toFixed(digits);
  if (share > 0 && Number(text) === 0) return `<${10 ** -digits}%`;
  return share < 1 && Number(text) === 100 ? `>${100 - 10 ** -digits}%` : `${text}%`;
}

export function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200
    ? `${(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min`
    : `${(seconds / 3600).toFixed(1)} h`;
}

// The contents may begin with an object of attributes.
export function filled(element, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style")
      for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value !== null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function refill(element, ...children) {
  element.replaceChildren();
  return filled(element, children);
}

// html("td.number", { title: "…" }, children…)
export function html(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return filled(element, ...contents);
}

export function svg(tag, ...contents) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), ...contents);
}

export function badge(verdict) {
  return html(`span.badge.${VERDICTS[verdict].tone}`, VERDICTS[verdict].name);
}

// Rows of [name, share of the full width, figure, tone].
export function bars(rows) {
  return html(
    "div.bars",
    rows.map(([name, share, figure, tone = "plain"]) => [
      html("span", name),
      html("span.track", html(`span.${tone}`, { style: { width: `${100 * (share || 0)}%` } })),
      html("span.number", figure),
    ]),
  );
}

export const button = (text, click) => html("button", { type: "button", click }, text);
export const tag = (text, tone = "unknown", title = null) =>
  html(`span.tag.${tone}`, { title }, text);

// `spans` are [start, end, wrap], which do not overlap. Offsets count code points, as Python's do.
export function withSpans(text, spans) {
  const letters = Array.from(text);
  const piece = (start, end) => letters.slice(start, end).join("");
  let done = 0;
  const pieces = spans
    .toSorted(([first], [second]) => first - second)
    .map(([start, end, wrap]) => {
      const before = piece(done, start);
      done = end;
      return [before, wrap(piece(start, end))];
    });
  return [...pieces.flat(), piece(done)];
}

// What just happened, at the foot of the window. `actions` are functions by their buttons' names.
export function say(text, actions = {}) {
  const buttons = Object.entries({ ...actions, Close: () => {} }).map(([name, act]) =>
    button(name, () => {
      refill(byId("notice"));
      act();
    }),
  );
  refill(byId("notice"), html("span", text), buttons);
}
