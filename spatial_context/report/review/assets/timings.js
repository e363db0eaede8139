// How long each scan took.

const milliseconds = (value) => `${value.toFixed(value < 100 ? 1 : 0)} ms`;

function chartLayout(title, across, up) {
  const axis = ({ text, ...rest }) => ({ title: { text }, gridcolor: themeColor("raised"), zeroline: false, ...rest });
  return {
    title: { text: title, x: 0.015, font: { size: 15, color: themeColor("text") } },
    xaxis: axis(across),
    yaxis: axis(up),
    font: { family: "system-ui, sans-serif", color: themeColor("faint") },
    paper_bgcolor: themeColor("panel"),
    plot_bgcolor: themeColor("panel"),
    margin: { l: 60, r: 20, t: 50, b: 60 },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1.18 },
    hovermode: "x",
  };
}

function figure(name, value, scan) {
  const text = milliseconds(value);
  const shown = scan == null ? text : element("a", { href: `#${scan}`, title: `Open scan ${scan}` }, text);
  return element("div", {}, element("dt", { className: "faint" }, name), element("dd", {}, shown));
}

async function drawTimings() {
  if (byId("figures").childElementCount) return;
  const slowest = largest(run.msTotal);
  const slowestScan = scanCount ? run.msTotal.indexOf(slowest) : null;
  byId("figures").append(
    figure("Median, to boxes", quantile(run.msObjects, 0.5)),
    figure("Median, to labels", quantile(run.msTotal, 0.5)),
    figure("99th percentile", quantile(run.msTotal, 0.99)),
    figure(scanCount ? `Slowest: scan ${slowestScan}` : "Slowest", slowest, slowestScan),
  );

  // Plotly takes a second to start, so only this tab waits for it.
  document.body.append(element("script", { textContent: byId("plotly").textContent }));
  const series = [
    { name: "to labels", values: run.msTotal, color: colorOf(1) },
    { name: "to boxes", values: run.msObjects, color: colorOf(2) },
  ];
  const mode = scanCount > 200 ? "lines" : "lines+markers";
  const lines = series.map(({ name, values, color }) => ({ name, y: values, mode, line: { color, width: 1.3 } }));
  const shares = series.map(({ name, values, color }) => {
    const x = Float64Array.from(values).sort();
    return { name, x, y: x.map((_, rank) => (rank + 1) / x.length), mode, line: { color, shape: "hv" } };
  });
  // On a logarithmic axis, one slow scan fits without flattening the others.
  const time = { text: "ms from the decoded cloud", type: "log" };
  const byScan = chartLayout("Each scan (click to open it, drag to zoom)", { text: "scan" }, time);
  const spread = chartLayout("Share of scans done within a time", time, { text: "scans", tickformat: ".0%" });
  const config = { displayModeBar: false, responsive: true };
  await Plotly.newPlot("time-spread", shares, spread, config);
  const chart = await Plotly.newPlot("time-by-scan", lines, byScan, config);
  chart.on("plotly_click", ({ points }) => focusObject(points[0].x, null));
}
