// Plotly charts. A point is {row, label, title}: a table's row, its place on an axis, and its lines' title.

const MEASURES = {
  per_million: { name: "Per million words", format: decimal, ticks: ",~f" },
  share: { name: "Share", format: percent, ticks: "~%" },
  log_likelihood: { name: "Log-likelihood", format: decimal, ticks: ",~f" },
  mi: { name: "Mutual information", format: decimal, ticks: "~f" },
  log_dice: { name: "logDice", format: decimal, ticks: "~f" },
  t_score: { name: "t-score", format: decimal, ticks: "~f" },
};
const FONT = "-apple-system, Segoe UI, Liberation Sans, sans-serif";
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "x", "star"];
const PATTERNS = ["", "/", ".", "x", "-"];

// Plotly reads a few HTML tags in any string.
const literal = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shorten = (text) => (text.length > 32 ? `${text.slice(0, 31)}…` : text);

const undrawn = [];

/** A figure that `drawCharts` fills once it is in the page and has a width. */
function chart(title, traces, layout) {
  const plot = element("div", { className: "plot", role: "img", ariaLabel: title });
  const save = () => Plotly.downloadImage(plot, { format: "svg", filename: title.replace(/\W+/g, "-").toLowerCase() });
  const shown = {
    title: { text: literal(title), x: 0, xref: "container", y: 1, yanchor: "top", pad: { t: 10, l: 1 }, font: { size: 15, weight: 600 } },
    font: { family: FONT, size: 13, color: "#1f2933" },
    hoverlabel: { font: { family: FONT } },
    margin: { t: 62, r: 14, b: 30, l: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hovermode: "closest",
    dragmode: false,
    ...layout,
  };
  undrawn.push(async () => {
    await Plotly.newPlot(plot, traces, shown, { displayModeBar: false, responsive: true });
    plot.on("plotly_click", ({ points: [{ curveNumber, pointNumber }] }) => {
      const point = traces[curveNumber].points[pointNumber];
      showLines(point.title, point.row);
    });
  });
  return element("figure", {}, plot, element("button", { onclick: save }, "Save SVG"));
}

const drawCharts = () => Promise.all(undrawn.splice(0).map((draw) => draw()));

function trace(sense, points, measure) {
  const { name, format } = MEASURES[measure];
  const value = ({ row }) => (`${measure}_low` in row ? interval(row, measure, format) : format(row[measure]));
  const found = ({ row }) => `${whole(row.count)} found${row.documents ? ` in ${whole(row.documents)} documents` : ""}`;
  return {
    points,
    name: literal(sense ?? "all senses"),
    hovertext: points.map((point) => `<b>${literal(point.title)}</b><br>${name}: ${value(point)}<br>${found(point)}`),
    hoverinfo: "text",
  };
}

function errorBars(points, measure) {
  const reach = (end) =>
    points.map(({ row }) => (row[measure + end] === null ? null : Math.abs(row[measure + end] - row[measure])));
  return { type: "data", array: reach("_high"), arrayminus: reach("_low"), color: "#1f2933", thickness: 1.2, width: 0 };
}

// An interval from two or three documents can be vast, and must not squash the estimates.
function valueAxis(points, measure, intervals) {
  const largest = (column) => Math.max(0, ...points.map(({ row }) => row[column] ?? 0));
  const top = intervals ? Math.max(largest(measure), Math.min(largest(`${measure}_high`), 1.5 * largest(measure))) : 0;
  const range = top ? { range: [0, 1.03 * top] } : { rangemode: "tozero" };
  return { tickformat: MEASURES[measure].ticks, gridcolor: "#e8ebee", zeroline: false, automargin: true, ...range };
}

/** Horizontal bars. `series` is a list of [sense, points], and a point's `place` indexes `labels`. */
function bars(title, labels, series, measure, { stacked = false, intervals = false } = {}) {
  const traces = series.map(([sense, points]) => ({
    ...trace(sense, points, measure),
    type: "bar",
    orientation: "h",
    x: points.map(({ row }) => row[measure]),
    y: points.map(({ place }) => place),
    marker: {
      color: colour(sense),
      line: { color: "#fff", width: stacked ? 1 : 0 },
      pattern: { shape: PATTERNS[Math.floor((senseIndex(sense) ?? 0) / data.colours.length) % PATTERNS.length] },
    },
    ...(intervals && { error_x: errorBars(points, measure) }),
    ...(stacked && measure === "share" && {
      text: points.map(({ row }) => (row.share >= 0.08 ? `${Math.round(100 * row.share)}%` : "")),
      textposition: "inside",
      insidetextanchor: "middle",
    }),
  }));
  const legend = stacked || series.length > 1;
  const top = legend ? 44 + 20 * Math.ceil(series.length / 4) : 38;
  return chart(title, traces, {
    barmode: stacked ? "stack" : "group",
    bargap: 0.22,
    showlegend: legend,
    margin: { t: top, r: 20, b: 30, l: 10 },
    height: top + 34 + labels.length * (stacked || series.length < 2 ? 25 : 8 + 10 * series.length),
    xaxis: valueAxis(series.flatMap(([, points]) => points), measure, intervals),
    yaxis: {
      tickvals: labels.map((_, place) => place),
      ticktext: labels.map((label) => `${literal(shorten(label))} `),
      range: [labels.length - 0.5, -0.5],
      automargin: true,
      showgrid: false,
      zeroline: false,
    },
  });
}

function band(sense, points, measure) {
  const known = points.filter(({ row }) => row[`${measure}_low`] !== null);
  const outline = [...known, ...known.toReversed()];
  return {
    x: outline.map(({ place }) => place),
    y: outline.map(({ row }, i) => row[measure + (i < known.length ? "_high" : "_low")]),
    mode: "none",
    fill: "toself",
    fillcolor: `${colour(sense)}26`,
    hoverinfo: "skip",
    legendgroup: sense,
    showlegend: false,
  };
}

/** Lines with intervals. A point's `place` is its time. */
function timeline(title, series, measure) {
  const traces = series.map(([sense, points]) => ({
    ...trace(sense, points, measure),
    type: "scatter",
    mode: "lines+markers",
    x: points.map(({ place }) => place),
    y: points.map(({ row }) => row[measure]),
    line: { color: colour(sense), width: 2 },
    marker: { symbol: SYMBOLS[(senseIndex(sense) ?? 0) % SYMBOLS.length], size: points.length > 60 ? 4 : 8 },
    legendgroup: sense,
    cliponaxis: false,
  }));
  return chart(title, [...series.map(([sense, points]) => band(sense, points, measure)), ...traces], {
    height: 340,
    showlegend: true,
    xaxis: { showgrid: false, zeroline: false, automargin: true },
    yaxis: valueAxis(series.flatMap(([, points]) => points), measure, true),
  });
}
