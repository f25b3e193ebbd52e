// Search and filters for the lists. Every item is already in the page; this only hides some.

// What Unicode does not decompose, and a reader takes for the same.
const SAME = { œ: "oe", æ: "ae", ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", ʼ: "'" };
const SAME_PATTERN = new RegExp(`[${Object.keys(SAME).join("")}]`, "g");
// Accents, and the optional vowels of Hebrew and Arabic. In other scripts, marks tell words apart.
const ACCENTS = /[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]/g;
// These scripts put no space between words, or none before a word's particles.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"];
const LETTER = `(?![${UNSPACED.map((script) => `\\p{scx=${script}}`).join("")}])\\p{L}`;
// A word ends where letters meet digits too, so that "covid" finds "COVID19".
const EDGE = `(?!(?<=${LETTER}\\p{M}*)(?:${LETTER}|\\p{M})|(?<=\\p{N})\\p{N})`;
// Runs of letters or of digits, and symbols. Only "C++" and "C#" keep their punctuation.
const PIECES = /[\p{L}\p{M}]+(?:\+\+|#)?|\p{N}+|\p{So}/gu;
// What may stand between two pieces. A null character parts one field from the next.
const GAP = "[^\\p{L}\\p{M}\\p{N}\\0]";

const folded = (text) =>
  text.normalize("NFKD").toLowerCase().replace(ACCENTS, "").replace(SAME_PATTERN, (one) => SAME[one]);

/** A pattern for each word or quoted phrase, whatever its punctuation. A word is whole, unless it ends in a star. */
function patternsOf(query) {
  const terms = folded(query).replace(/[“”„«»「」]/g, '"').matchAll(/"([^"]*)"?|(?:[^\s",;、،]|(?<=\d),(?=\d))+/g);
  return [...terms].flatMap(([word, phrase]) => {
    const term = (phrase ?? word).trim();
    const pieces = (term.match(PIECES) ?? []).map((piece, place, all) => {
      const partsNumbers = /\p{N}/u.test(piece) && /\p{N}/u.test(all[place - 1]); // 1.5 is not 15
      return (place ? GAP + (partsNumbers ? "+" : "*") : EDGE) + piece.replaceAll("+", "\\+");
    });
    const end = term.endsWith("*") ? `(?:${LETTER}|\\p{N})*` : EDGE;
    return pieces.length ? [new RegExp(pieces.join("") + end, "gu")] : [];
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
  const more = section.querySelector(".more");
  const nothing = section.querySelector(".nothing");
  const items = [...list.children].map((node) => ({ node, fields: [...node.querySelectorAll(".searched")] }));
  const page = Number(list.dataset.page);
  const keyOf = (name) => `${section.id}.${name}`;
  let limit = page;
  let typedAt = null; // the address, while it is that of a search which is still being typed

  function show() {
    const patterns = patternsOf(box.value);
    const textOf = (item) => (item.text ??= item.fields.map((field) => folded(field.textContent)).join("\0"));
    // A name is found whole, with or without its source: its words are not the text's.
    const isNamed = ({ node }) =>
      [...node.querySelectorAll(".name")].some((name) => `:${name.textContent}`.endsWith(`:${box.value.trim()}`));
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
    list.hidden = found.length === 0;
    nothing.hidden = found.length > 0;
    return found;
  }

  /** Each filter and each search is one step for Back to undo. */
  function writeAddress(isNewStep) {
    const address = new URL(location);
    const state = [...controls.map(({ name, value }) => [name, value]), ["shown", limit > page && limit]];
    for (const [name, value] of state) {
      if (value) address.searchParams.set(keyOf(name), value);
      else address.searchParams.delete(keyOf(name));
    }
    address.hash = section.id;
    history[isNewStep ? "pushState" : "replaceState"](null, "", address);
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

  section.addEventListener("input", ({ target }) => {
    limit = page;
    show();
    writeAddress(target !== box || typedAt !== location.href);
    typedAt = target === box ? location.href : null;
  });
  box.addEventListener("change", () => (typedAt = null));
  more.addEventListener("click", () => {
    const firstNew = limit;
    limit += 4 * page;
    const { node } = show()[firstNew];
    node.tabIndex = -1;
    node.focus();
    writeAddress(false);
  });
  for (const event of ["pageshow", "popstate", "view"]) addEventListener(event, readAddress);
  readAddress();
  list.classList.add("chosen");
}

/** Follow a link to a view of one list, such as "?rows.source=a#rows", and leave the others as they are. */
function followView(event) {
  const link = event.target.closest('a[href^="?"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = new URL(link.href);
  const section = document.querySelector(address.hash);
  for (const [key, value] of new URLSearchParams(location.search)) {
    if (!key.startsWith(`${section.id}.`)) address.searchParams.set(key, value);
  }
  history.pushState(null, "", address);
  dispatchEvent(new Event("view"));
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

/** Hide the labels of a chart that would touch another. The two at the ends go last. */
function thinLabels(chart) {
  for (const tag of ["span", "b"]) {
    const [first, ...others] = chart.querySelectorAll(tag);
    const taken = [];
    for (const label of [first, ...others.splice(-1), ...others].filter(Boolean)) {
      const box = label.getBoundingClientRect();
      const isFree = taken.every(
        (other) => box.left > other.right + 3 || other.left > box.right + 3 || box.top > other.bottom || other.top > box.bottom,
      );
      if (isFree) taken.push(box);
      label.style.visibility = isFree ? "" : "hidden";
    }
  }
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
addEventListener("click", followView);
const resizes = new ResizeObserver((changes) => changes.forEach(({ target }) => thinLabels(target)));
document.querySelectorAll(".columns").forEach((chart) => resizes.observe(chart));
