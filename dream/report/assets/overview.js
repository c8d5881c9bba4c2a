// The figures of the whole run.

import { calibrationCard, card, confidenceCard } from "./charts.js";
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

function sharesCard(id, title, counts, noun, note) {
  const total = sum(LABELS.map((label) => counts[label]));
  return card(
    id,
    title,
    counts["NO CLAIM"]
      ? `${note} Left out for making no claim: ${count(counts["NO CLAIM"])}.`
      : note,
    html(
      "div.shares",
      LABELS.map((label) =>
        html(`span.${VERDICTS[label].tone}`, { style: { "flex-grow": counts[label] } }),
      ),
    ),
    html(
      "div.totals",
      LABELS.map((label) =>
        html(
          `div.${VERDICTS[label].tone}`,
          html("strong", percent(counts[label] / (total || 1))),
          html("span", VERDICTS[label].name),
          html("small.note", plural(counts[label], noun)),
        ),
      ),
    ),
  );
}

function verdictsCard({ verdict_counts: counts, rejects, flagged, flag_counts: flags = {} }) {
  const kinds = Object.entries(flags)
    .filter(([flag]) => flag !== "no_claim")
    .map(([flag, claims]) => `${count(claims)} ${flagName(flag)}`);
  const notes = [
    `${rejects ? plural(rejects, "row") : "No row"} rejected.`,
    flagged && `Flagged: ${plural(flagged, "claim")} (${kinds.join(", ")}).`,
  ];
  return sharesCard("verdicts", "Verdicts", counts, "claim", notes.filter(Boolean).join(" "));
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
  const isUsed = (label) => sum(Object.values(confusion[label])) > 0;
  const labels = confusion.UNSUPPORTED ? Object.keys(confusion).filter(isUsed) : LABELS;
  const verdicts = Object.keys(confusion.SUPPORTS);
  const agree = (label, verdict) => {
    const counted = verdict === "NO CLAIM" ? "SUPPORTS" : verdict;
    return label in VERDICTS ? label === counted : counted !== "SUPPORTS";
  };
  const cell = (label, verdict) => {
    const counts = confusion[label];
    const style = { "--share": counts[verdict] / (sum(Object.values(counts)) || 1) };
    return html(
      `td.${agree(label, verdict) ? "plain" : "refutes"}`,
      { style },
      count(counts[verdict]),
    );
  };
  const heading = (scope) => (name) => html("th", { scope }, short(name));
  const rows = labels.map((label) =>
    html(
      "tr",
      heading("row")(label),
      verdicts.map((verdict) => cell(label, verdict)),
    ),
  );
  const table = html("table.matrix", html("tr", html("td"), verdicts.map(heading("col"))), rows);
  return card(
    "confusion",
    "Label against verdict",
    "Rows are labels, columns are verdicts.",
    table,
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
  const row = (kind) => (cells) =>
    html(
      "tr",
      cells.map((cell) => html(kind, cell)),
    );
  return html(
    "details.card",
    { id: "rejects" },
    html("summary", html("h3", `${plural(total, "row")} without a verdict`)),
    html("table.rows", row("th")(["File", "Row", "Id", "Reason"]), rejects.map(row("td"))),
    total > rejects.length &&
      html("p.note", `The first ${count(rejects.length)}; all are in rejects.jsonl.`),
  );
}

export function drawOverview(run) {
  const hasVerdicts = sum(Object.values(run.verdict_counts)) > 0;
  filled(byId("overview"), [
    html(
      "div.cards",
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
