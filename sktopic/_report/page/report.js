// Sorting, folding, full texts and printing. Users' words reach the page as text nodes only.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const action = (label, onclick) => element("button", { className: "action", onclick }, label);

// Bulky data lies in the file as gzipped JSON, and is read when first needed.
const unpacked = {};
function unpack(id) {
  if (!unpacked[id]) {
    const binary = atob(byId(id).textContent);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked[id] = new Response(stream).json();
  }
  return unpacked[id];
}

function sortBy(heading) {
  const table = heading.closest("table");
  const [column, body] = [heading.cellIndex, table.tBodies[0]];
  const isText = column === 0;
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  const key = (row) => (isText ? row.cells[0].textContent : Number(row.cells[column].dataset.key));
  const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  // Cells without a figure stay at the bottom in both directions.
  const order = (a, b) =>
    Number.isNaN(a) - Number.isNaN(b) || (ascending ? compare(a, b) : compare(b, a));
  body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
  for (const other of all("[aria-sort]", table)) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
}

for (const heading of all(".sortable thead th")) {
  heading.append(element("button", {}, ...heading.childNodes));
  heading.onclick = () => sortBy(heading);
}

for (const table of all(".sortable")) {
  const count = table.tBodies[0].rows.length;
  if (count <= 12) continue;
  const toggle = () => {
    const folded = table.classList.toggle("folded");
    button.textContent = folded ? `Show all ${count}` : "Show fewer";
  };
  const button = action("", toggle);
  table.after(button);
  toggle();
}

// A table that is cut at a column's edge looks complete, and phones hide their scroll bars.
for (const frame of all(".scroll")) {
  const hint = element("p", { className: "note hint" }, "Scroll sideways for more →");
  frame.before(hint);
  new ResizeObserver(() => (hint.hidden = frame.scrollWidth <= frame.clientWidth)).observe(frame);
}

async function toggleFullText({ target: button }) {
  const quote = button.closest("figure").querySelector("blockquote");
  const [before, after] = (await unpack("contexts"))[quote.dataset.context];
  if (!quote.querySelector(".context")) {
    quote.prepend(element("span", { className: "context" }, before));
    quote.append(element("span", { className: "context" }, after));
  }
  button.textContent = quote.classList.toggle("whole") ? "Show less" : "Full text";
}

for (const quote of all("[data-context]")) {
  quote.nextElementSibling.append(element("span", {}, " · ", action("Full text", toggleFullText)));
}

// The style sheet unfolds the quotes on paper, but only in recent browsers.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open])");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
