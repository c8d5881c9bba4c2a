// The figures of the whole run.

import {
  bars,
  byId,
  count,
  duration,
  ERRORS,
  filled,
  flagName,
  html,
  LABELS,
  labelName,
  percent,
  plural,
  sum,
  svg,
  VERDICTS,
} from "./elements.js";

const METRICS = {
  label_accuracy: "Label accuracy",
  balanced_accuracy: "Balanced accuracy",
  fever_score: "FEVER score",
  recall: "Evidence recall",
  precision: "Evidence precision",
  f1: "Evidence F1",
  page_recall: "Page recall",
};

const CHART = { width: 320, height: 124, left: 38, right: 18, top: 8, bottom: 20 };

function card(id, title, note, ...content) {
  return html(
    "article.card",
    { id },
    html("h3", {}, title),
    content,
    note && html("p.note", {}, note),
  );
}

// Confidence runs from `lowest` to 1 across, and values from 0 to `highest` upwards.
function chart(label, lowest, highest, tickText, draw) {
  const { width, height, left, right, top, bottom } = CHART;
  const x = (confidence) => left + ((width - left - right) * (confidence - lowest)) / (1 - lowest);
  const y = (value) => height - bottom - ((height - top - bottom) * value) / highest;
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    [0, highest / 2, highest].map((value) => [
      svg("line", { class: "grid", x1: left, x2: width - right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 5, y: y(value) + 3.5, "text-anchor": "end" }, tickText(value)),
    ]),
    [0, 0.2, 0.4, 0.6, 0.8, 1]
      .filter((tick) => tick >= lowest)
      .map((tick) =>
        svg("text", { x: x(tick), y: height - 5, "text-anchor": "middle" }, percent(tick)),
      ),
    draw(x, y),
  );
}

function sharesCard(id, title, counts, noun, note) {
  const total = sum(LABELS.map((label) => counts[label]));
  return card(
    id,
    title,
    note,
    html(
      "div.shares",
      {},
      LABELS.map((label) =>
        html(`span.${VERDICTS[label].tone}`, { style: { "flex-grow": counts[label] } }),
      ),
    ),
    html(
      "div.totals",
      {},
      LABELS.map((label) =>
        html(
          `div.${VERDICTS[label].tone}`,
          {},
          html("strong", {}, percent(counts[label] / (total || 1))),
          html("span", {}, VERDICTS[label].name),
          html("small", {}, plural(counts[label], noun)),
        ),
      ),
    ),
  );
}

function verdictsCard({ verdict_counts: counts, rejects, flag_counts: flags = {} }) {
  const flagged = Object.entries(flags).map(
    ([flag, claims]) => `${count(claims)} ${flagName(flag)}`,
  );
  const note = `${rejects ? plural(rejects, "row") : "No row"} rejected.`;
  return sharesCard(
    "verdicts",
    "Verdicts",
    counts,
    "claim",
    flagged.length ? `${note} Flagged: ${flagged.join(", ")}.` : note,
  );
}

function confidenceCard(histogram, calibratedOn) {
  const bins = histogram.SUPPORTS.length;
  const totals = histogram.SUPPORTS.map((_, bin) =>
    sum(LABELS.map((label) => histogram[label][bin])),
  );
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(Math.max(...totals) / 2)));
  const highest = step * Math.max(1, Math.ceil(Math.max(...totals) / step));
  const lowest = Math.min(0.3, totals.findIndex(Boolean) / bins);
  const compact = new Intl.NumberFormat("en-US", { notation: "compact" });
  return card(
    "confidence",
    "Confidence",
    calibratedOn
      ? `Claims at each confidence. Calibrated on ${calibratedOn}.`
      : "Claims at each confidence. Not calibrated: read it as a rank.",
    chart("Claims at each confidence", lowest, highest, compact.format, (x, y) =>
      totals.map((_, bin) => {
        let below = 0;
        return LABELS.filter((label) => histogram[label][bin]).map((label) => {
          const claims = histogram[label][bin];
          below += claims;
          return svg(
            "rect",
            {
              class: VERDICTS[label].tone,
              x: x(bin / bins) + 1,
              width: x(1 / bins) - x(0) - 2,
              y: y(below),
              height: y(0) - y(claims),
            },
            svg(
              "title",
              {},
              `${VERDICTS[label].name}: ${plural(claims, "claim")} from ${percent(bin / bins)}`,
            ),
          );
        });
      }),
    ),
  );
}

function stagesCard(stages) {
  const longest = Math.max(...stages.map((stage) => stage.seconds));
  const reused = sum(stages.map((stage) => stage.rows_reused));
  const share = reused / (reused + sum(stages.map((stage) => stage.rows_computed)));
  return card(
    "stages",
    "Time by stage",
    `Summed over workers.${reused ? ` ${percent(share)} of the work was reused.` : ""}`,
    bars(
      stages.map((stage) => [
        stage.name,
        stage.seconds / longest,
        stage.rows_computed || !stage.rows_reused ? duration(stage.seconds) : "reused",
      ]),
    ),
  );
}

function scoresCard({ metrics, labelled }) {
  return card(
    "scores",
    "Scores",
    `On ${plural(labelled, "labelled claim")}.`,
    bars(
      Object.entries(METRICS)
        .filter(([key]) => key in metrics)
        .map(([key, name]) => [name, metrics[key], percent(metrics[key], 1)]),
    ),
  );
}

function confusionCard(confusion) {
  const short = (label) => (label === "NOT ENOUGH INFO" ? "No info" : labelName(label));
  const agree = (label, verdict) =>
    label in VERDICTS ? label === verdict : verdict !== "SUPPORTS";
  return card(
    "confusion",
    "Label against verdict",
    "Rows are labels, columns are verdicts.",
    html(
      "table.matrix",
      {},
      html(
        "tr",
        {},
        html("td"),
        LABELS.map((verdict) => html("th", { scope: "col" }, short(verdict))),
      ),
      Object.keys(confusion).map((label) =>
        html(
          "tr",
          {},
          html("th", { scope: "row" }, short(label)),
          LABELS.map((verdict) =>
            html(
              `td.${agree(label, verdict) ? "plain" : "refutes"}`,
              {
                style: {
                  "--share":
                    confusion[label][verdict] / (sum(Object.values(confusion[label])) || 1),
                },
              },
              count(confusion[label][verdict]),
            ),
          ),
        ),
      ),
    ),
  );
}

function calibrationCard({ ece, bins }) {
  const used = bins.filter((bin) => bin.count);
  const most = Math.max(...used.map((bin) => bin.count));
  const lowest = Math.min(0.3, ...used.map((bin) => bin.confidence));
  return card(
    "calibration",
    "Calibration",
    `Accuracy at each confidence; on the line they agree. Mean gap: ${(100 * ece).toFixed(1)} points.`,
    chart("Accuracy at each confidence", lowest, 1, percent, (x, y) => [
      svg("line", { class: "ideal", x1: x(lowest), y1: y(lowest), x2: x(1), y2: y(1) }),
      svg("polyline", {
        points: used.map((bin) => `${x(bin.confidence)},${y(bin.accuracy)}`).join(" "),
      }),
      used.map((bin) =>
        svg(
          "circle",
          {
            class: "plain",
            cx: x(bin.confidence),
            cy: y(bin.accuracy),
            r: 2 + 4 * Math.sqrt(bin.count / most),
          },
          svg(
            "title",
            {},
            `${plural(bin.count, "claim")} at ${percent(bin.confidence)}: ${percent(bin.accuracy)} right`,
          ),
        ),
      ),
    ]),
  );
}

export const countAgainstLabel = (run) =>
  Math.round(run.labelled * (1 - run.metrics.label_accuracy));

export function errorsInWords(run) {
  const total = sum(Object.values(run.errors));
  const against = countAgainstLabel(run);
  return `${plural(total, "error")}: ${count(against)} against the label, and ${count(total - against)} with the right verdict but missed evidence.`;
}

function errorsCard(run) {
  const { errors } = run;
  const total = sum(Object.values(errors));
  return card(
    "errors",
    "Where errors arise",
    `${errorsInWords(run)} Each counts at the first step that failed.`,
    html(
      "div.stacked",
      {},
      bars(
        Object.entries(ERRORS).map(([kind, name]) => [
          name,
          errors[kind] / total,
          count(errors[kind]),
          "refutes",
        ]),
      ),
    ),
  );
}

function rejectsCard(rejects, total) {
  return html(
    "details.card.wide",
    { id: "rejects" },
    html("summary", {}, html("h3", {}, `${plural(total, "row")} without a verdict`)),
    html(
      "table.rows",
      {},
      html(
        "tr",
        {},
        ["File", "Row", "Id", "Reason"].map((name) => html("th", {}, name)),
      ),
      rejects.map((reject) =>
        html(
          "tr",
          {},
          reject.map((cell) => html("td", {}, cell)),
        ),
      ),
    ),
    total > rejects.length &&
      html("p.note", {}, `The first ${count(rejects.length)}; all are in rejects.jsonl.`),
  );
}

export function drawOverview(run) {
  const hasVerdicts = sum(Object.values(run.verdict_counts)) > 0;
  filled(byId("overview"), {}, [
    html(
      "div.cards",
      {},
      hasVerdicts &&
        run.parents &&
        sharesCard(
          "wholes",
          "Texts as wholes",
          run.parents.verdict_counts,
          "text",
          "Each has one verdict, from those of its sentences.",
        ),
      hasVerdicts && [verdictsCard(run), confidenceCard(run.histogram, run.calibrated_on)],
      stagesCard(run.stages),
    ),
    Object.keys(run.metrics ?? {}).length > 0 &&
      html(
        "div.cards",
        {},
        scoresCard(run),
        run.confusion && confusionCard(run.confusion),
        run.confidence && calibrationCard(run.confidence),
        run.errors && errorsCard(run),
      ),
    run.rejects > 0 && rejectsCard(run.first_rejects, run.rejects),
  ]);
  // On a phone the figures would fill several screens before the first claim.
  byId("run").open = !matchMedia("(max-width: 700px)").matches;
  byId("byline").textContent = [
    plural(run.claims, "claim"),
    run.index ? `checked against ${run.index}` : "checked",
    `in ${duration(run.seconds)}`,
    !hasVerdicts &&
      run.verdicts > 0 &&
      `up to the stage ${run.stages.at(-1).name}, so there are no verdicts`,
  ]
    .filter(Boolean)
    .join(" ");
}
