// The cards of the overview that are drawn as charts.

import { html, LABELS, percent, plural, sum, svg, VERDICTS } from "./elements.js";

const CHART = { width: 320, height: 124, left: 38, right: 18, top: 8, bottom: 20 };

export function card(id, title, note, ...content) {
  return html("article.card", { id }, html("h3", title), content, note && html("p.note", note));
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

export function confidenceCard(histogram, calibratedOn) {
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
              `${VERDICTS[label].name}: ${plural(claims, "claim")} from ${percent(bin / bins)}`,
            ),
          );
        });
      }),
    ),
  );
}

export function calibrationCard({ ece, bins }) {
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
            `${plural(bin.count, "claim")} at ${percent(bin.confidence)}: ${percent(bin.accuracy)} right`,
          ),
        ),
      ),
    ]),
  );
}
