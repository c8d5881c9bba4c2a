// The claim's graph and the evidence's, after Figure 3 of Zhong et al. (2020): a column for each
// sentence and a box for each tuple. The browser lays out the text; the edges follow it.

const ROLE_NAMES = { "V": "VERB", "ARGM-LOC": "LOCATION", "ARGM-TMP": "TIME" };
const roleName = (role) => ROLE_NAMES[role] ?? role.replace("ARGM-", "");

function groupedBy(items, key) {
  const groups = new Map();
  for (const item of items) groups.set(key(item), [...(groups.get(key(item)) ?? []), item]);
  return [...groups.values()];
}

// Within a tuple every pair is joined, by an arc on the left.
function withinPath(first, second) {
  const bulge = Math.min(26, 7 + (second.y - first.y) / 7);
  return `M${first.left},${first.y} c${-bulge},0 ${-bulge},${second.y - first.y} 0,${second.y - first.y}`;
}

function acrossPath(one, other) {
  const [first, second] = one.left <= other.left ? [one, other] : [other, one];
  if (first.left === second.left) {
    const bend = first.right + Math.min(44, 20 + Math.abs(second.y - first.y) / 12);
    return `M${first.right},${first.y} C${bend},${first.y} ${bend},${second.y} ${second.right},${second.y}`;
  }
  const middle = (first.right + second.left) / 2;
  return `M${first.right},${first.y} C${middle},${first.y} ${middle},${second.y} ${second.left},${second.y}`;
}

function drawing(claim, positions) {
  const withElements = (nodes) => nodes.map((node) => ({
    ...node,
    element: html(`div.node.${node.type}`, { tabindex: 0 }, html("small", {}, roleName(node.role)), html("bdi", {}, node.text)),
  }));
  const claimNodes = withElements(claim.graph.claim.nodes);
  const evidenceNodes = withElements(claim.graph.evidence.nodes);
  const edges = [];
  const column = (name, title, nodes) => html("div.column", {},
    html("h5", {}, html("b", {}, name), title),
    groupedBy(nodes, (node) => node.frame).map((tuple) => {
      tuple.forEach((first, i) => tuple.slice(i + 1).forEach((second) => edges.push(["within", first, second])));
      return html("div.tuple", {}, tuple.map((node) => node.element));
    }));
  const columns = [
    column("Claim", "", claimNodes),
    ...positions.map((position) => column(String(position + 1), claim.evidence[position].title,
      evidenceNodes.filter((node) => node.sentence === position))),
  ];
  for (const [nodes, { links }] of [[claimNodes, claim.graph.claim], [evidenceNodes, claim.graph.evidence]]) {
    edges.push(...links.map(([source, target]) => ["across", nodes[source], nodes[target]]));
  }
  edges.push(...claim.attention.map(([source, target, weight]) =>
    ["attention", claimNodes[source], evidenceNodes[target], weight]));

  const lines = svg("svg", { "aria-hidden": true });
  const canvas = html("div.canvas", {}, columns, lines);
  const paths = edges
    .filter(([, first, second]) => canvas.contains(first.element) && canvas.contains(second.element))
    .map(([kind, first, second, weight]) => ({
      kind,
      ends: [first.element, second.element],
      path: lines.appendChild(svg("path", { class: kind, "stroke-width": weight ? 1 + 5 * weight : null })),
    }));

  new ResizeObserver(() => {
    const box = ({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) =>
      ({ left: offsetLeft, right: offsetLeft + offsetWidth, y: offsetTop + offsetHeight / 2 });
    const shapes = paths.map(({ kind, ends }) => (kind === "within" ? withinPath : acrossPath)(...ends.map(box)));
    paths.forEach(({ path }, i) => path.setAttribute("d", shapes[i]));
  }).observe(canvas);

  const spotlight = (node) => {
    canvas.classList.toggle("focused", Boolean(node));
    canvas.querySelectorAll(".lit").forEach((element) => element.classList.remove("lit"));
    node?.classList.add("lit");
    for (const { ends, path } of paths.filter((edge) => edge.ends.includes(node))) {
      [path, ...ends].forEach((element) => element.classList.add("lit"));
    }
  };
  const light = (event) => spotlight(event.target.closest(".node"));
  const clear = () => spotlight(null);
  return filled(canvas, { mouseover: light, focusin: light, mouseleave: clear, focusout: clear }, []);
}

function graphFigure(claim) {
  const read = claim.graph.order.filter((position) => claim.evidence[position].read);
  const isPart = read.length > 0 && read.length < claim.evidence.length;
  const frame = html("div.frame", {}, drawing(claim, isPart ? read : claim.graph.order));
  const key = (kind, text) => html("span.key", {},
    svg("svg", { width: 26, height: 8 }, svg("path", { class: kind, d: "M1,4 H25", "stroke-width": 3 })), text);
  return html("figure.graph", {},
    html("figcaption", {},
      html("h4", {}, "Graph"),
      key("within", "within a tuple"),
      key("across", "shared words across tuples"),
      claim.attention.length > 0 && key("attention", "attention"),
      claim.graph.evidence.links_left_out > 0 &&
        html("span", {}, `${plural(claim.graph.evidence.links_left_out, "link")} left out`),
      isPart && html("label", {}, html("input", {
        type: "checkbox",
        change: (event) => frame.replaceChildren(drawing(claim, event.target.checked ? claim.graph.order : read)),
      }), "Include unread sentences")),
    frame);
}
