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

/** The content of a block of data. Those that were used last stay open. */
function block(name) {
  const content = openBlocks.get(name) ?? unpack(name);
  openBlocks.delete(name);
  openBlocks.set(name, content);
  if (openBlocks.size > BLOCKS_KEPT_OPEN) openBlocks.delete(openBlocks.keys().next().value);
  return content;
}

const run = await unpack("run");
const scanCount = run.objects.length;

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
const imageUrl = (jpeg) => `data:image/jpeg;base64,${jpeg}`;
const themeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const percent = (share) => `${Math.round(100 * share)}%`;
const centimetres = (size) => `${size.map((side) => Math.round(100 * side)).join(" × ")} cm`;
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const isNoObject = (label) => label?.toLowerCase() === UNKNOWN;
const isDenial = (label) => /^not /i.test(label);
const isNamed = (label) => Boolean(label) && !isNoObject(label) && !isDenial(label);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const nextFrame = () => new Promise(requestAnimationFrame);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))] ?? 0;
}

function startTyping(item) {
  const input = item?.querySelector(".row input");
  input?.focus();
  input?.select();
}

/** Enter, or leaving the field, confirms what was typed. Escape drops it. */
function nameInput(placeholder, description, onName) {
  const input = element("input", { placeholder, ariaLabel: description, spellcheck: false });
  let settled = "";
  input.setAttribute("list", "classes");
  input.show = (value) => {
    // A change from another tab must not wipe out what is being typed here.
    if (input.value === settled) input.value = value;
    settled = value;
  };
  input.onchange = () => {
    if (input.value === settled) return;
    settled = input.value;
    onName(input.value.trim());
  };
  input.onkeydown = ({ key, isComposing }) => {
    if (isComposing || (key !== "Enter" && key !== "Escape")) return;
    if (key === "Escape") input.value = settled;
    input.blur();
  };
  return input;
}

function chip(text, title, onclick, kind = "") {
  return element("button", { className: `chip ${kind}`, title, onclick }, text);
}

/** Shows a line above the tabs' content for as long as it has a text. */
function notify(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

let busyWith = 0;

async function whileBusy(work) {
  document.body.ariaBusy = ++busyWith > 0;
  try {
    return await work();
  } finally {
    document.body.ariaBusy = --busyWith > 0;
  }
}
