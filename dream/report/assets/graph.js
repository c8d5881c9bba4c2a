// The claim's parts on the left, the evidence's on the right, and lines to what the judge held each
// against. A box is one of the paper's tuples. The browser lays out the text; the lines follow it.

import { filled, html, percent, plural, refill, svg, withSpans } from "./elements.js";
import { heldAgainst } from "./evidence.js";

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
// Characters of a long part that are shown on each side of its marks.
const AROUND = 45;
const BEING = /^(?:am|is|are|was|were|be|been|being)$/i;

const LINE_NAMES = {
  attention: "the model's attention",
  link: "shares words within the evidence",
};

function roleName({ role, type, text }, tuple) {
  const plain = role.replace(/^C-/, "");
  if (plain === "V" && BEING.test(text)) return "is or was";
  if (plain === "ARG1")
    return tuple.some((node) => node.role === "ARG0") ? "whom or what" : "who or what";
  return ROLE_NAMES[plain] ?? TYPE_NAMES[type] ?? "detail";
}

const overlaps = (node, [start, end]) => node.start < end && start < node.end;
const tuplesOf = (nodes) => [
  ...Map.groupBy(nodes, ({ sentence, frame }) => `${sentence} ${frame}`).values(),
];
const extent = (tuple) => ({
  start: Math.min(...tuple.map((node) => node.start)),
  end: Math.max(...tuple.map((node) => node.end)),
});
const width = (tuple) => extent(tuple).end - extent(tuple).start;

// With its text, and the `marks` that lie in it, counted from its start.
function placed(node, text, marks, kind) {
  const letters = Array.from(text).slice(node.start, node.end);
  const own = marks
    .filter((mark) => overlaps(node, mark))
    .map(([start, end]) => [Math.max(start - node.start, 0), Math.min(end, node.end) - node.start]);
  return { ...node, letters, text: letters.join(""), marks: own, kind };
}

function unpacked([sentence, frame, role, type, start, end]) {
  return { sentence, frame, role, type, start, end };
}

function shortened({ letters, marks, kind }) {
  const first = Math.max(0, (marks[0]?.[0] ?? 0) - AROUND);
  const last = (marks.at(-1)?.[1] ?? AROUND) + AROUND;
  const spans = marks.map(([start, end]) => [
    start - first,
    end - first,
    (words) => html(`mark.${kind}`, words),
  ]);
  const text = letters.slice(first, last).join("");
  return [first > 0 && "…", withSpans(text, spans), last < letters.length && "…"];
}

// For each mark the narrowest tuple that has it, or else the nearest. A word like "not" is in no
// part, so it gets one.
function markedTuples(tuples, marks, addPart) {
  const chosen = marks.map((mark) => {
    const distance = (tuple) => {
      const { start, end } = extent(tuple);
      return tuple.some((node) => overlaps(node, mark))
        ? -1
        : Math.max(0, start - mark[1], mark[0] - end);
    };
    const [tuple] = tuples.toSorted((a, b) => distance(a) - distance(b) || width(a) - width(b));
    if (tuple && !tuple.some(({ start, end }) => start <= mark[0] && mark[1] <= end))
      tuple.push(addPart({ ...tuple[0], role: "", type: "other", start: mark[0], end: mark[1] }));
    return tuple;
  });
  return [...new Set(chosen.filter(Boolean))];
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
  return filled(canvas, {
    mouseover: (event) => spotlight(event.target.closest(".node")),
    mouseleave: () => spotlight(null),
  });
}

function tupleBox(tuple) {
  return html(
    "div.tuple",
    tuple.map((node) => {
      node.element = html(
        `div.node.${node.type}`,
        html("small", roleName(node, tuple)),
        " ",
        html("bdi", shortened(node)),
      );
      return node.element;
    }),
  );
}

function edgesInWords(edges) {
  return html(
    "ul.unseen",
    edges.map(({ kind, ends: [first, second], weight }) =>
      html(
        "li",
        `“${first.text}” and “${second.text}”: ${LINE_NAMES[kind]}`,
        weight > 0 && `, ${percent(weight)}`,
      ),
    ),
  );
}

// The tuples with the words that were held against the claim, or else that it attends to most.
function counterparts(claim, tuples, attention) {
  const held = claim.held_against.flatMap(([position, ...span]) =>
    markedTuples(
      tuples.filter(([node]) => node.sentence === position),
      [span],
      (node) => placed(node, claim.evidence[position].text, [span], "against"),
    ),
  );
  if (held.length) return held;
  const [strongest] = attention.toSorted(
    (a, b) => b.ends[0].marks.length - a.ends[0].marks.length || b.weight - a.weight,
  );
  return tuples.filter((tuple) =>
    strongest
      ? tuple.includes(strongest.ends[1])
      : claim.evidence[tuple[0].sentence].read !== false,
  );
}

// Unless `isWhole`, only the tuples with the wrong words, beside their counterparts.
function drawing(claim, isWhole) {
  const { marks, evidence, order } = claim.graph;
  const inClaim = (node) => placed(node, claim.statement, marks, "wrong");
  const asked = claim.graph.claim.nodes.map(unpacked).map(inClaim);
  const found = evidence.nodes.map(unpacked).map((node) => {
    const spans = heldAgainst(claim, node.sentence);
    return placed(node, claim.evidence[node.sentence].text ?? "", spans, "against");
  });
  const [ours, theirs] = [asked, found].map(tuplesOf);
  const marked = markedTuples(ours, marks, inClaim);
  const widest = ours.toSorted((a, b) => width(b) - width(a)).slice(0, 1);
  const left = isWhole ? ours : marked.length ? marked : widest;
  const attention = claim.attention
    .map(([source, target, weight]) => ({
      kind: "attention",
      ends: [asked[source], found[target]],
      weight,
    }))
    .filter(({ ends: [from, to] }) => to && left.some((tuple) => tuple.includes(from)));
  const near = counterparts(claim, theirs, attention);
  const right = order.map((position) => {
    const own = (isWhole ? theirs : [...new Set(near)]).filter(
      ([node]) => node.sentence === position,
    );
    const caption = html("p.caption", { dir: "auto" }, claim.evidence[position].name);
    return own.length > 0 && [caption, own.map(tupleBox)];
  });
  const canvas = html(
    "div.canvas",
    html("div.column", html("p.caption", "Claim"), left.map(tupleBox)),
    html("div.column", right),
  );
  const links = evidence.links
    .map((ends) => ({ kind: "link", ends: ends.map((end) => found[end]), weight: 0 }))
    .filter(({ ends: [first, second] }) => isWhole || first.sentence !== second.sentence);
  const edges = [...attention, ...links].filter(({ ends }) => ends.every((node) => node.element));
  return [withLines(canvas, edges), edgesInWords(edges)];
}

function graphFigure(claim) {
  const frame = html("div", drawing(claim, false));
  const leftOut = claim.graph.evidence.links_left_out;
  return html(
    "figure.graph",
    html(
      "figcaption.note",
      html(
        "span",
        claim.attention.length > 0 && "Full lines show what the judge held each part against. ",
        "Dotted lines join parts of the evidence that share words.",
        leftOut > 0 && ` Left out: ${plural(leftOut, "line")} within the evidence.`,
      ),
      html(
        "label",
        html("input", {
          type: "checkbox",
          change: (event) => refill(frame, drawing(claim, event.target.checked)),
        }),
        "Show the whole graph",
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
    html("summary", "Graph: who did what, where and when"),
  );
  return details;
}
