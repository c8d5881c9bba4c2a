// The claim's parts on the left, the evidence's on the right, and lines to what each is held
// against. A box is one of the paper's tuples. The browser lays out the text; the lines follow it.

import { filled, html, percent, plural, refill, svg, withSpans } from "./elements.js";

const ROLE_NAMES = {
  V: "did what",
  ARG0: "who",
  ARG1: "what",
  ARG2: "what",
  ARG3: "from what",
  ARG4: "to what",
  SENTENCE: "says",
};
const TYPE_NAMES = {
  location: "where",
  temporal: "when",
  negation: "not",
  modal: "may or must",
  manner: "how",
  cause: "why",
  purpose: "what for",
  direction: "which way",
  extent: "how much",
};
const BEING = /^(?:am|is|are|was|were|be|been|being)$/i;

const LINE_NAMES = {
  attention: "the model's attention",
  words: "shares words",
  role: "same role, other words",
  link: "shares words within the evidence",
};

function roleName({ role, type, text }, tuple) {
  const plain = role.replace(/^C-/, "");
  if (plain === "V" && BEING.test(text)) return "is or was";
  if (plain === "ARG1")
    return tuple.some((node) => node.role === "ARG0") ? "whom or what" : "who or what";
  return ROLE_NAMES[plain] ?? TYPE_NAMES[type] ?? "detail";
}

function tuplesOf(nodes, position) {
  const here = nodes.filter((node) => node.sentence === position);
  const frames = new Set(here.map((node) => node.frame));
  return [...frames].map((frame) => here.filter((node) => node.frame === frame));
}

// Between the columns a line runs across; within one it bends around the outer side.
function linePath(first, second) {
  if (first.left !== second.left) {
    const middle = (first.right + second.left) / 2;
    return `M${first.right},${first.y} C${middle},${first.y} ${middle},${second.y} ${second.left},${second.y}`;
  }
  const bend = first.right + Math.min(38, 18 + Math.abs(second.y - first.y) / 12);
  return `M${first.right},${first.y} C${bend},${first.y} ${bend},${second.y} ${second.right},${second.y}`;
}

function withLines(canvas, edges) {
  const layer = canvas.appendChild(svg("svg", { "aria-hidden": true }));
  const paths = edges.map(({ kind, ends, weight }) => ({
    ends: ends.map((node) => node.element),
    path: layer.appendChild(svg("path", { class: kind, "stroke-width": 1.8 + 4 * weight })),
  }));
  new ResizeObserver(() => {
    const box = ({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) => ({
      left: offsetLeft,
      right: offsetLeft + offsetWidth,
      y: offsetTop + offsetHeight / 2,
    });
    const shapes = paths.map(({ ends }) => linePath(...ends.map(box)));
    for (const [i, { path }] of paths.entries()) path.setAttribute("d", shapes[i]);
  }).observe(canvas);

  const spotlight = (node) => {
    const own = paths.filter(({ ends }) => ends.includes(node));
    canvas.classList.toggle("focused", own.length > 0);
    for (const element of canvas.querySelectorAll(".lit")) element.classList.remove("lit");
    for (const element of own.flatMap(({ ends, path }) => [path, ...ends]))
      element.classList.add("lit");
  };
  return filled(
    canvas,
    {
      mouseover: (event) => spotlight(event.target.closest(".node")),
      mouseleave: () => spotlight(null),
    },
    [],
  );
}

function columnHeading(name, title, text, spans) {
  const roles = spans.map(({ start, end, type }) => [
    start,
    end,
    (words) => html(`span.role.${type}`, {}, words),
  ]);
  return html(
    "p.caption",
    { dir: "auto" },
    html("b.position", {}, name),
    title && html("b", {}, `${title}: `),
    withSpans(text, roles),
  );
}

function tupleBox(tuple) {
  return html(
    "div.tuple",
    {},
    tuple.map((node) => {
      node.element = html(
        `div.node.${node.type}`,
        {},
        html("small", {}, roleName(node, tuple)),
        " ",
        html("bdi", {}, withSpans(node.text, node.marks ?? [])),
      );
      return node.element;
    }),
  );
}

function edgesInWords(edges) {
  return html(
    "ul.unseen",
    {},
    edges.map(({ kind, ends: [first, second], weight }) =>
      html(
        "li",
        {},
        `“${first.text}” and “${second.text}” in sentence ${second.sentence + 1}: ${LINE_NAMES[kind]}`,
        weight > 0 && `, ${percent(weight)}`,
      ),
    ),
  );
}

function legend(edges) {
  const kinds = Object.keys(LINE_NAMES).filter((kind) => edges.some((edge) => edge.kind === kind));
  return html(
    "p.legend",
    {},
    kinds.map((kind) =>
      html(
        "span",
        {},
        svg(
          "svg",
          { width: 26, height: 8, "aria-hidden": true },
          svg("path", { class: kind, d: "M1,4 H25", "stroke-width": 2.5 }),
        ),
        LINE_NAMES[kind],
      ),
    ),
  );
}

// Unless `isWhole`, only the boxes that a line from the claim reaches, if any does.
// The claim's boxes, with its marked words. By default a word like "not" is in no box.
function claimBoxes(claim, nodes) {
  const letters = Array.from(claim.text);
  const marked = claim.reason.marks.map((span) => letters.slice(...span).join(""));
  for (const node of nodes) {
    const found = marked.find((words) => ` ${node.text} `.includes(` ${words} `));
    const start =
      found && Array.from(node.text.slice(0, ` ${node.text} `.indexOf(` ${found} `))).length;
    if (found)
      node.marks = [
        [start, start + Array.from(found).length, (words) => html("mark.wrong", {}, words)],
      ];
  }
  const isInBox = (word) => nodes.some((node) => node.text.includes(word));
  const loose = marked.flatMap((words) => words.split(" ")).filter((word) => !isInBox(word));
  return [
    tuplesOf(nodes, 0).map(tupleBox),
    loose.length > 0 &&
      html(
        "p.note",
        {},
        "Marked, but in no box: ",
        loose.map((word) => [html("mark.wrong", {}, word), " "]),
      ),
  ];
}

function drawing(claim, isWhole) {
  const [asked, found] = ["claim", "evidence"].map((name) =>
    claim.graph[name].nodes.map((node) => ({ ...node })),
  );
  const aligned = claim.reason.lines.map(([source, target, kind, weight]) => ({
    kind,
    ends: [asked[source], found[target]],
    weight,
  }));
  const isShown = (tuple) =>
    isWhole ||
    (aligned.length
      ? aligned.some(({ ends }) => tuple.includes(ends[1]))
      : claim.evidence[tuple[0].sentence].read !== false);
  const sentences = claim.graph.order.map((position) => {
    const { title, text, spans } = claim.evidence[position];
    const boxes = tuplesOf(found, position).filter(isShown).map(tupleBox);
    return boxes.length > 0 && [columnHeading(position + 1, title, text, spans), boxes];
  });
  const canvas = html(
    "div.canvas",
    {},
    html(
      "div.column",
      {},
      columnHeading("Claim", "", claim.statement, claim.spans),
      claimBoxes(claim, asked),
    ),
    html("div.column", {}, sentences),
  );
  const links = claim.graph.evidence.links
    .map((ends) => ({ kind: "link", ends: ends.map((end) => found[end]), weight: 0 }))
    .filter(({ ends: [first, second] }) => isWhole || first.sentence !== second.sentence);
  const edges = [...aligned, ...links].filter(({ ends }) => ends.every((node) => node.element));
  return [legend(edges), withLines(canvas, edges), edgesInWords(aligned)];
}

function graphFigure(claim) {
  const frame = html("div", {}, drawing(claim, false));
  const leftOut = claim.graph.evidence.links_left_out;
  return html(
    "figure.graph",
    {},
    html(
      "figcaption.note",
      {},
      html(
        "span",
        {},
        claim.attention.length > 0
          ? "Lines from the claim show what the model held each part against."
          : "The lines come from comparing words and roles, not from the model.",
        leftOut > 0 && ` Left out: ${plural(leftOut, "line")} within the evidence.`,
      ),
      html(
        "label",
        {},
        html("input", {
          type: "checkbox",
          change: (event) => refill(frame, drawing(claim, event.target.checked)),
        }),
        "Show all of the evidence",
      ),
    ),
    frame,
  );
}

export function graphFold(claim) {
  const details = html(
    "details.fold.graph-fold",
    {
      toggle: () => details.children.length === 1 && details.append(graphFigure(claim)),
    },
    html("summary", {}, "Graph: who did what, where and when"),
  );
  return details;
}
