// The page's data, and small helpers. The scripts are joined into one module, this one first.

const UNKNOWN = "unknown";
const byId = (id) => document.getElementById(id);
const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

async function unpack(name) {
  const packed = new Blob([bytesOf(byId(name).textContent)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
}

const BLOCKS_KEPT_OPEN = 12;
const openBlocks = new Map();

function block(name) {
  const content = openBlocks.get(name) ?? unpack(name);
  openBlocks.delete(name);
  openBlocks.set(name, content);
  if (openBlocks.size > BLOCKS_KEPT_OPEN) openBlocks.delete(openBlocks.keys().next().value);
  return content;
}

const run = await unpack("run");
const scanCount = run.objects.length;
const categoryById = new Map(run.categories.map((category) => [category.id, category]));

const scanAt = async (index) => (await block(`scans-${Math.floor(index / run.block)}`))[index % run.block];
const previewAt = async (index) => (run.clouds.includes(index) ? block(`preview-${index}`) : null);

// Strings among the children become text nodes, so a class name is never read as HTML.
function element(tag, { color, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  if (color) made.style.setProperty("--color", color);
  made.append(...children.filter(Boolean));
  return made;
}

const colorOf = (id) => `rgb(${id == null ? run.neutral : run.palette[(id - 1) % run.palette.length]})`;
const themeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const percent = (share) => `${Math.round(100 * share)}%`;
const centimetres = (size) => `${size.map((side) => Math.round(100 * side)).join(" × ")} cm`;
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const isNamed = (label) => Boolean(label) && label !== UNKNOWN;
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))] ?? 0;
}

function startTyping(item) {
  item?.querySelector("input").focus();
  item?.querySelector("input").select();
}

function nameInput(value, placeholder, description, onName) {
  const input = element("input", { value, placeholder, ariaLabel: description, spellcheck: false });
  input.setAttribute("list", "classes");
  input.onchange = () => onName(input.value.trim());
  input.onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) input.blur();
  };
  return input;
}

const PLOT_CONFIG = { displayModeBar: false, responsive: true };
const PLOT_FONT = { family: "system-ui, sans-serif", color: themeColor("faint") };
