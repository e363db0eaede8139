// Tabs, the address, and start-up.

const tabs = [...document.querySelectorAll("[role=tab]")];
const DRAW_TAB = { scans: redrawScan, map: drawMap, categories: drawCategories, timings: drawTimings };

function showTab(name) {
  for (const tab of tabs) {
    const panel = byId(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== name;
    tab.ariaSelected = !panel.hidden;
  }
  history.replaceState(null, "", `#${name === "scans" ? position.wanted : name}`);
  // Plotly sizes only the charts that are in view when the window changes.
  dispatchEvent(new Event("resize"));
  return whileBusy(DRAW_TAB[name]);
}

/** The address ends in a scan's number or a tab's name. */
function followAddress() {
  const wanted = location.hash.slice(1);
  if (tabs.some((tab) => !tab.hidden && tab.getAttribute("aria-controls") === wanted)) return showTab(wanted);
  if (scanCount) goTo(Number(wanted));
  return showTab("scans");
}

document.title = `${run.title} · spatial_context`;
byId("title").textContent = run.title;
const boxCount = run.objects.reduce((sum, count) => sum + count, 0);
byId("totals").textContent = [
  counted(scanCount, "scan"),
  counted(boxCount, "box", "boxes"),
  counted(run.categories.length, "category", "categories"),
].join(" · ");
byId("map-tab").hidden = !run.map;
for (const tab of tabs) tab.onclick = () => showTab(tab.getAttribute("aria-controls"));
// A button that kept the focus after a click would be pressed again by Space.
addEventListener("click", ({ detail: byPointer }) => {
  if (byPointer && document.activeElement.matches("button, [type=checkbox]")) document.activeElement.blur();
});
addEventListener("hashchange", followAddress);

await whileBusy(async () => {
  setUpSaving();
  if (scanCount) setUpScans();
  else byId("scans").replaceChildren(element("p", { id: "no-scans" }, "This run has no scans."));
  await reconcileEdits();
  await followAddress();
});
