// How long each scan took.

const milliseconds = (value) => `${value.toFixed(value < 100 ? 1 : 0)} ms`;

function chartLayout(title, across, up) {
  const axis = ({ text, ...rest }) => ({ title: { text }, gridcolor: themeColor("raised"), zeroline: false, ...rest });
  return {
    title: { text: title, x: 0.015, font: { size: 15, color: themeColor("text") } },
    xaxis: axis(across),
    yaxis: axis(up),
    font: PLOT_FONT,
    paper_bgcolor: themeColor("panel"),
    plot_bgcolor: themeColor("panel"),
    margin: { l: 60, r: 20, t: 50, b: 60 },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1.18 },
    barmode: "overlay",
    hovermode: "x",
  };
}

async function drawTimings() {
  if (byId("figures").childElementCount) return;
  const figures = {
    "Median, to boxes": quantile(run.msObjects, 0.5),
    "Median, to labels": quantile(run.msTotal, 0.5),
    "99th percentile": quantile(run.msTotal, 0.99),
    Slowest: largest(run.msTotal),
  };
  for (const [name, value] of Object.entries(figures)) {
    const parts = [element("dt", { className: "faint" }, name), element("dd", {}, milliseconds(value))];
    byId("figures").append(element("div", {}, ...parts));
  }

  const series = [
    { name: "to labels", values: run.msTotal, color: colorOf(1) },
    { name: "to boxes", values: run.msObjects, color: colorOf(2) },
  ];
  // The first scan loads the kernels, and would flatten all the others.
  const usual = 1.5 * quantile(scanCount > 1 ? run.msTotal.slice(1) : run.msTotal, 0.99);
  const mode = scanCount > 200 ? "lines" : "lines+markers";
  const lines = series.map(({ name, values, color }) => ({ name, y: values, mode, line: { color, width: 1.3 } }));
  const xbins = { start: 0, end: usual, size: usual / 80 };
  const spreads = series.map(({ name, values, color }) => (
    { type: "histogram", name, x: values, xbins, opacity: 0.8, marker: { color } }
  ));
  const time = { text: "ms from the decoded cloud", range: [0, usual] };
  const byScan = chartLayout("Each scan (click to open it, drag to zoom)", { text: "scan" }, time);
  await Plotly.newPlot("time-spread", spreads, chartLayout("Spread", time, { text: "scans" }), PLOT_CONFIG);
  const chart = await Plotly.newPlot("time-by-scan", lines, byScan, PLOT_CONFIG);
  chart.on("plotly_click", ({ points }) => focusObject(points[0].x, null));
}
