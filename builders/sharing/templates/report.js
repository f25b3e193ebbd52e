// Search and filters for the lists. Every item is already in the page; this only hides some.

// What Unicode does not decompose, and a reader takes for the same.
const SAME = {
  œ: "oe", æ: "ae", ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ",
  "’": "'", "‘": "'", ʼ: "'", "‐": "-", "–": "-", "—": "-",
};
const SAME_PATTERN = new RegExp(`[${Object.keys(SAME).join("")}]`, "g");
// Accents, and the optional vowels of Hebrew and Arabic. In other scripts, marks tell words apart.
const ACCENTS = /[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]/g;
// These scripts put no space between words, or none before a word's particles.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"];
const LETTER = `(?![${UNSPACED.map((script) => `\\p{scx=${script}}`).join("")}])[\\p{L}\\p{N}]`;
const EDGE = `(?!(?<=${LETTER}\\p{M}*)(?:${LETTER}|\\p{M}))`;

const folded = (text) =>
  text.normalize("NFKD").toLowerCase().replace(ACCENTS, "").replace(SAME_PATTERN, (one) => SAME[one]);

/** A pattern for each word or quoted phrase. A word is whole, unless it ends in a star. */
function patternsOf(query) {
  const terms = folded(query).replace(/[“”„«»「」]/g, '"').matchAll(/"([^"]*)"?|[^\s"]+/g);
  return [...terms].flatMap(([word, phrase]) => {
    const term = (phrase ?? word).trim();
    const literal = term.replace(/\*+$/, "").replace(/[$()*+./?[\\\]^{|}]/g, "\\$&");
    const end = term.endsWith("*") ? `(?:${LETTER})*` : EDGE;
    return literal ? [new RegExp(EDGE + literal.replace(/\s+/g, "\\s+") + end, "gu")] : [];
  });
}

/** Mark the matches in one field, whose text may be spread over several nodes. */
function highlight(field, patterns) {
  const walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT);
  const characters = [];
  let text = "";
  while (walker.nextNode()) {
    for (const { 0: character, index } of walker.currentNode.data.matchAll(/\P{M}\p{M}*/gu)) {
      characters.push({ node: walker.currentNode, index, length: character.length, at: text.length });
      text += folded(character);
    }
  }
  const isMatched = new Uint8Array(text.length);
  for (const { 0: match, index } of patterns.flatMap((pattern) => [...text.matchAll(pattern)])) {
    isMatched.fill(1, index, index + match.length);
  }
  const runs = [];
  for (const { node, index, length } of characters.filter(({ at }) => isMatched[at])) {
    const last = runs.at(-1);
    if (last?.node === node && last.end === index) last.end += length;
    else runs.push({ node, start: index, end: index + length });
  }
  // From the end, so that the offsets of the earlier runs stay true.
  for (const { node, start, end } of runs.reverse()) {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    range.surroundContents(Object.assign(document.createElement("mark"), { className: "match" }));
  }
}

function browse(section) {
  const list = section.querySelector(".items");
  const controls = [...section.querySelectorAll("search [name]")];
  const [box, ...filters] = controls;
  const more = section.querySelector("button");
  const items = [...list.children].map((node) => ({ node, fields: [...node.querySelectorAll(".searched")] }));
  const page = Number(list.dataset.page);
  const keyOf = (name) => `${section.id}.${name}`;
  let limit = page;

  function show() {
    const patterns = patternsOf(box.value);
    // The separator keeps a phrase from running from one field into the next.
    const textOf = (item) => (item.text ??= item.fields.map((field) => folded(field.textContent)).join("\0"));
    // A name is found whole, with or without its source: its words are not the text's.
    const isNamed = ({ node }) => `:${node.querySelector(".name").textContent}`.endsWith(`:${box.value.trim()}`);
    const found = items.filter(
      (item) =>
        filters.every(({ name, value }) => !value || item.node.dataset[name] === value) &&
        (patterns.every((pattern) => textOf(item).search(pattern) >= 0) || isNamed(item)),
    );
    const shown = new Set(found.slice(0, limit));
    for (const mark of list.querySelectorAll(".match")) {
      const parent = mark.parentNode;
      mark.replaceWith(...mark.childNodes);
      parent.normalize();
    }
    for (const item of items) item.node.hidden = !shown.has(item);
    if (patterns.length) for (const { fields } of shown) fields.forEach((field) => highlight(field, patterns));
    const [some, all] = [found.length, items.length].map((count) => count.toLocaleString("en"));
    section.querySelector("output").value = `${some} of ${all}`;
    more.hidden = found.length <= limit;
    return found;
  }

  function writeAddress() {
    const address = new URL(location);
    const state = [...controls.map(({ name, value }) => [name, value]), ["shown", limit > page && limit]];
    for (const [name, value] of state) {
      if (value) address.searchParams.set(keyOf(name), value);
      else address.searchParams.delete(keyOf(name));
    }
    address.hash = section.id;
    history.replaceState(null, "", address);
  }

  function readAddress() {
    const state = new URLSearchParams(location.search);
    for (const control of controls) {
      control.value = state.get(keyOf(control.name)) ?? "";
      if (control.selectedIndex < 0) control.value = "";
    }
    limit = Math.max(page, Number(state.get(keyOf("shown"))) || 0);
    show();
  }

  section.addEventListener("input", () => {
    limit = page;
    show();
    writeAddress();
  });
  more.addEventListener("click", () => {
    const firstNew = limit;
    limit += 4 * page;
    const { node } = show()[firstNew];
    node.tabIndex = -1;
    node.focus();
    writeAddress();
  });
  addEventListener("pageshow", readAddress);
  addEventListener("popstate", readAddress);
  readAddress();
  list.classList.add("chosen");
}

/** The browser knows the names of the languages, which spares the package a table of them. */
function nameLanguages() {
  const names = new Intl.DisplayNames("en", { type: "language", fallback: "none" });
  const special = { und: "Unknown language", mul: "Several languages" };
  for (const node of document.querySelectorAll("[data-code]")) {
    const { code } = node.dataset;
    const name = /^[a-z]{2,3}$/.test(code) && (special[code] ?? names.of(code));
    if (name) node.textContent = `${name} (${code})`;
  }
}

nameLanguages();
document.querySelectorAll(".browser").forEach(browse);
