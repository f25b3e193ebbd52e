// Search and filters for the samples. Every item is already in the page; this only hides some.

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function browse(section) {
  const list = section.querySelector(".items");
  const box = section.querySelector("input");
  const filters = [...section.querySelectorAll("select")];
  const more = section.querySelector("button");
  const items = [...list.children].map((node) => ({ node }));
  const page = Number(list.dataset.page);
  let limit = page;

  function show() {
    const words = folded(box.value).split(/\s+/).filter(Boolean);
    let found = 0;
    for (const item of items) {
      const { node } = item;
      const wanted =
        filters.every(({ name, value }) => !value || node.dataset[name] === value) &&
        words.every((word) => (item.text ??= folded(node.textContent)).includes(word));
      found += wanted;
      node.hidden = !wanted || found > limit;
    }
    const [some, all] = [found, items.length].map((count) => count.toLocaleString("en"));
    section.querySelector("output").value = `${some} of ${all}`;
    more.hidden = found <= limit;
  }

  section.addEventListener("input", () => {
    limit = page;
    show();
  });
  more.addEventListener("click", () => {
    limit += 4 * page;
    show();
  });
  show();
  list.classList.add("chosen");
}

document.querySelectorAll(".browser").forEach(browse);
