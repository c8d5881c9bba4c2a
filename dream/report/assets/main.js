// Searching, filtering and sorting the list of claims.

const FILTERS = {
  "Random sample": (claim) => claim.sampled,
  "Conflicting evidence": (claim) => claim.conflict,
  "Against the label": isWrong,
  "Flagged": (claim) => claim.flags.length > 0,
};
const REVIEW_FILTERS = {
  "Reviewed": (claim) => corrections.byId.has(claim.id),
  "Not reviewed": (claim) => !corrections.byId.has(claim.id),
};

const ORDERS = {
  "Refuted, then doubtful": () => 0,
  "Most confident": (first, second) => second.confidence - first.confidence,
  "Least confident": (first, second) => first.confidence - second.confidence,
  "As in the input": (first, second) => first.number - second.number,
};

const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

corrections.start();
const entries = report.claims.map((claim) => ({ claim, element: claimItem(claim), text: null }));

function searchText(entry) {
  const { id, claim, evidence, columns } = entry.claim;
  entry.text ??= fold([id, claim, evidence.map(({ title, text }) => [title, text]), columns.map(([, value]) => value)]
    .flat(2).join("\n"));
  return entry.text;
}

function showClaims() {
  const words = fold(byId("search").value).split(/\s+/).filter(Boolean);
  const verdict = byId("verdict").value;
  const passes = { ...FILTERS, ...REVIEW_FILTERS }[byId("show").value] ?? (() => true);
  const order = ORDERS[byId("sort").value];
  const shown = entries
    .filter(({ claim }) => (!verdict || claim.verdict === verdict) && passes(claim))
    .filter((entry) => words.every((word) => searchText(entry).includes(word)))
    .sort((first, second) => order(first.claim, second.claim));
  byId("claims").replaceChildren(...shown.map((entry) => entry.element));
  if (!shown.length) byId("claims").append(html("p.empty", {}, "No claim in this page matches."));
  byId("count").textContent = `${count(shown.length)} of ${count(entries.length)}`;
}

function start() {
  const option = (text, value = text) => html("option", { value }, text);
  const useful = Object.keys(FILTERS).filter((name) => report.claims.some(FILTERS[name]));
  byId("verdict").append(option("Any verdict", ""), ...LABELS.map((label) => option(VERDICTS[label].name, label)));
  byId("show").append(option("All claims", ""), ...[...useful, ...Object.keys(REVIEW_FILTERS)].map((name) => option(name)));
  byId("sort").append(...Object.keys(ORDERS).map((name) => option(name)));
  byId("verdict").hidden = byId("sort").hidden = !report.claims.some((claim) => claim.verdict);
  if (!report.run) byId("sort").value = "As in the input";
  byId("toolbar").addEventListener("input", showClaims);
  byId("selection").textContent = report.selection;
  byId("footer").textContent = report.colophon;
  if (report.run) drawOverview(report.run);
  showClaims();
  if (entries.length <= 3) entries.forEach(({ element }) => { element.open = true; });
}

start();
