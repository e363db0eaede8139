// Tabs, and start-up.

const tabs = [...document.querySelectorAll("[role=tab]")];

function showTab(name) {
  for (const tab of tabs) {
    const panel = byId(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== name;
    tab.ariaSelected = !panel.hidden;
  }
  ({ scans: redrawScan, categories: drawCategories, timings: drawTimings })[name]();
  // Plotly sizes only the charts that are in view when the window changes.
  dispatchEvent(new Event("resize"));
}

document.title = `${run.title} · spatial_context`;
byId("title").textContent = run.title;
byId("totals").textContent = [
  counted(scanCount, "scan"),
  counted(run.objects.reduce((sum, count) => sum + count, 0), "box", "boxes"),
  counted(run.categories.length, "category", "categories"),
].join(" · ");
for (const tab of tabs) tab.onclick = () => showTab(tab.getAttribute("aria-controls"));
byId("save").onclick = saveCorrections;
edits.addEventListener("change", showEditCount);
showEditCount();
showTab("scans");
if (scanCount) await setUpScans();
else byId("scans").replaceChildren(element("p", { id: "no-scans" }, "This run has no scans."));
