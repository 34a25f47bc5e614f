// Search over the embedded texts. While it is in use, its results take the whole page.
const box = byId("search");
const result = byId("result");
const { count, noun, target, average } = result.dataset;
const cards = all(".topic");
const INITIAL_QUOTE_COUNT = 3;
const QUOTES_PER_CLICK = 10;
const RELATED_TOPIC_COUNT = 3;
const MIN_AVERAGED_COUNT = 10;
const SNIPPET_RADIUS = 120;
const UNSPACED = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/u;

// Drops case and accents, and keeps every character in its position.
const stripAccent = (letter) => (letter === "’" ? "'" : letter.normalize("NFD")[0]);
const foldText = (text) => text.replace(/[À-ɏͰ-ϿḀ-ỿ’]/g, stripAccent).toLowerCase();

// Matches a term at the start of a word; a complete term must end one too.
function compilePattern(term, isComplete) {
  const literal = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/[ -]/g, "[\\s-]+");
  if (UNSPACED.test(term)) return new RegExp(literal, "gu");
  const letter = `(?!${UNSPACED.source})[\\p{L}\\p{M}\\p{N}]`;
  return new RegExp(`(?<!${letter})${literal}${isComplete ? `(?!${letter})` : ""}`, "gu");
}

let loading;
async function loadDocuments() {
  const rows = await unpack("documents");
  return rows.map(([text, caption, rating, topics]) => ({ key: foldText(text), text, caption, rating, topics }));
}

const matchesAll = (key, patterns) => patterns.every((pattern) => key.search(pattern) >= 0);

// Tries the query as a phrase, then as separate words, then as the beginnings of words.
function findDocuments(documents, query) {
  const terms = query.split(" ");
  const candidates = documents.filter(({ key }) => key.includes(query.split(/[ -]/)[0]));
  const attempts = [
    { patterns: [compilePattern(query, true)], form: "" },
    { patterns: terms.map((term) => compilePattern(term, true)), form: ", as separate words," },
    { patterns: terms.map((term) => compilePattern(term, false)), form: ", within longer words," },
  ];
  for (const attempt of attempts) {
    const matches = candidates.filter(({ key }) => matchesAll(key, attempt.patterns));
    if (matches.length) return { ...attempt, matches };
  }
  return { ...attempts.at(-1), form: "", matches: [] };
}

function markMatches(root, patterns) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const key = foldText(node.data);
    const matches = patterns.flatMap((pattern) => [...key.matchAll(pattern)]);
    // From the end, so that the offsets of earlier matches still hold.
    for (const { index, 0: text } of matches.sort((a, b) => b.index - a.index)) {
      if (index + text.length > node.length) continue;
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + text.length);
      range.surroundContents(element("mark", { className: "found" }));
    }
  }
  return root;
}

const isolateText = (text) => element("bdi", {}, text);

// First the topics whose name or words match, then those that the matches mention most in excess.
function rankTopics(documents, matches, patterns) {
  const excess = new Map();
  for (const [rows, sign] of [[matches, 1], [documents, -1]]) {
    for (const topic of rows.flatMap(({ topics }) => topics)) {
      excess.set(`topic-${topic}`, (excess.get(`topic-${topic}`) ?? 0) + sign / rows.length);
    }
  }
  const getExcess = (card) => excess.get(card.id) ?? 0;
  const ordered = [...cards].sort((a, b) => getExcess(b) - getExcess(a));
  const hasMatch = (selector) => (card) =>
    matchesAll(foldText(all(selector, card).map((node) => node.textContent).join("\n")), patterns);
  const related = ordered.filter((card) => getExcess(card) > 1e-9).slice(0, RELATED_TOPIC_COUNT);
  return [...new Set([...ordered.filter(hasMatch(".name")), ...ordered.filter(hasMatch(".words li")), ...related])];
}

function describeMatches(documents, matches, form) {
  const format = (number) => number.toLocaleString("en");
  const scope = documents.length < Number(count) ? "a random sample of" : "the";
  const ratings = matches.map(({ rating }) => rating).filter((rating) => rating !== null);
  const digits = average.match(/\.(\d+)$/)?.[1].length ?? 0;
  const mean = (ratings.reduce((sum, rating) => sum + rating, 0) / ratings.length)
    .toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  const comparison = ratings.length < MIN_AVERAGED_COUNT ? "" : ` Average ${target}: ${mean}, against ${average} overall.`;
  const text = `This${form} is in ${matches.length ? format(matches.length) : "none"} of ${scope} ${format(documents.length)} ${noun}.`;
  return element("p", {}, text + comparison);
}

function cutSnippet({ key, text }, pattern) {
  const index = key.search(pattern);
  const [start, end] = [Math.max(index - SNIPPET_RADIUS, 0), index + SNIPPET_RADIUS];
  let snippet = text.slice(start, end);
  if (start) snippet = `… ${snippet.replace(/^\S{0,20}\s/, "")}`;
  return end < text.length ? `${snippet.replace(/\s\S{0,20}$/, "")} …` : snippet;
}

function listQuotes(matches, patterns) {
  const list = element("div", {});
  const more = action("", () => showQuotes(QUOTES_PER_CLICK));
  function showQuotes(n) {
    for (const match of matches.splice(0, n)) {
      const quote = element("blockquote", { dir: "auto" }, cutSnippet(match, patterns[0]));
      more.before(element("figure", {}, markMatches(quote, patterns), element("figcaption", {}, match.caption)));
    }
    more.textContent = `More quotes (${matches.length.toLocaleString("en")})`;
    more.hidden = !matches.length;
  }
  list.append(more);
  showQuotes(INITIAL_QUOTE_COUNT);
  return list;
}

function showResult(query, documents) {
  const { matches, patterns, form } = findDocuments(documents, query);
  const topics = rankTopics(documents, matches, patterns);
  const about = element("div", {}, element("h3", {}, "“", isolateText(box.value.trim()), "”"));
  if (documents.length) about.append(describeMatches(documents, matches, form));
  if (topics.length) {
    const link = element("a", { href: `#${topics[0].id}` }, topics[0].querySelector(".name").textContent);
    about.append(element("p", {}, "The closest topic is ", element("b", {}, isolateText(link)), "."));
  }
  const status = `Showing ${topics.length} of the ${cards.length} topics. `;
  byId("found").replaceChildren(status, action("Back to the report", leaveSearch));
  result.replaceChildren(about, listQuotes(matches, patterns));
  for (const card of topics) {
    for (const part of all(".name, .words, blockquote", card)) markMatches(part, patterns);
  }
  return topics;
}

let readingPosition = 0;
function displayQuery(query, documents) {
  const wasSearching = !result.hidden;
  if (!query && !wasSearching) return;
  if (!wasSearching) readingPosition = scrollY;
  for (const old of all(".topic mark.found")) {
    const parent = old.parentNode;
    old.replaceWith(...old.childNodes);
    parent.normalize();
  }
  const shown = query ? showResult(query, documents) : cards;
  // Moved, not restyled, so that the keyboard's order is the screen's.
  byId("cards").append(...shown);
  for (const card of cards) card.hidden = !shown.includes(card);
  result.hidden = !query;
  if (!query) byId("found").textContent = "";
  document.body.classList.toggle("searching", Boolean(query));
  scrollTo(0, query ? 0 : readingPosition);
}

const readQuery = () => foldText(box.value.normalize()).replace(/["“”„«»]/g, "").trim().replace(/\s+/g, " ");

async function runSearch(text = box.value) {
  if (text !== box.value) box.value = text;
  const documents = readQuery() && (await (loading ??= loadDocuments()));
  displayQuery(readQuery(), documents);
}

function leaveSearch() {
  box.focus({ preventScroll: true });
  runSearch("");
}

box.hidden = false;
box.oninput = () => runSearch();
// On a phone this also puts the keyboard away.
box.onkeydown = ({ key, isComposing }) => {
  if (key === "Enter" && !isComposing) runSearch().then(() => result.focus());
};
box.onfocus = () => (loading ??= loadDocuments());
addEventListener("beforeprint", () => runSearch(""));
for (const link of all("nav a")) link.onclick = () => void runSearch("");
