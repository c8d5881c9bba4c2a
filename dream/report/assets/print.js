// On paper: what is listed, each claim with its reason.

import { claimLine, factList } from "./claim.js";
import { byId, html, refill, report } from "./elements.js";
import { evidenceSide } from "./evidence.js";
import { chosen, filtersInWords, isNarrowed } from "./filters.js";
import { listedEntries, listedInWords } from "./list.js";
import { claimSide } from "./reason.js";
import { wholeHeading, wholeText } from "./wholes.js";

// Once made, these follow the reviewer's work by themselves.
const sheets = new Map();

function once(key, make) {
  if (!sheets.has(key)) sheets.set(key, make());
  return sheets.get(key);
}

function claimSheet(claim) {
  return once(claim, () =>
    html(
      "article.sheet",
      html("div.line", claimLine(claim)),
      html(
        "div.body",
        html("div.reason", claimSide(claim), evidenceSide(claim, false)),
        factList([["id", claim.id]]),
      ),
    ),
  );
}

function entrySheets({ item, handles }) {
  const claims = handles
    .filter((handle) => handle.passes && handle.claim.asserts)
    .map(({ claim }) => claimSheet(claim));
  if (chosen("view") === "claims") return claimSheet(item);
  // Under a filter, the other sentences would fill the paper.
  const text = !isNarrowed() && once(item, () => wholeText(item).element);
  const heading = once(item.claims, () => wholeHeading(item));
  return [html("article.whole", heading, text), claims];
}

function fillPrinted() {
  const filters = filtersInWords();
  const isPart = report.claims.length < (report.run?.verdicts ?? 0);
  refill(
    byId("printed"),
    html("h2", `Listed: ${listedInWords()}`),
    html(
      "p.note",
      filters && `Filters: ${filters}. `,
      isPart && `The report holds: ${report.selection}`,
    ),
    listedEntries().map(entrySheets),
  );
}

export function startPrint() {
  const follow = (isPrinting) => (isPrinting ? fillPrinted() : refill(byId("printed")));
  addEventListener("beforeprint", () => follow(true));
  addEventListener("afterprint", () => follow(false));
  matchMedia("print").addEventListener("change", (event) => event.matches && follow(true));
}
