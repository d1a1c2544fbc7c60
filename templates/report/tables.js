// The branches are one flat list, since browsers limit how deep elements nest.
const branches = [...document.querySelectorAll(".branches tbody tr")];
const switchOf = (row) => row.querySelector("button");
const isOpen = (row) => switchOf(row)?.getAttribute("aria-expanded") === "true";
const setOpen = (row, open) => switchOf(row)?.setAttribute("aria-expanded", open);

function showOpenBranches() {
  let deepest = Infinity;
  for (const row of branches) {
    const depth = Number(row.dataset.depth);
    row.hidden = depth > deepest;
    if (!row.hidden) deepest = isOpen(row) ? Infinity : depth;
  }
}

for (const row of branches) {
  switchOf(row)?.addEventListener("click", () => {
    setOpen(row, !isOpen(row));
    showOpenBranches();
  });
}
for (const button of document.querySelectorAll("[data-open]")) {
  button.addEventListener("click", () => {
    branches.forEach((row, place) => setOpen(row, button.dataset.open === "all" || place === 0));
    showOpenBranches();
  });
}

const table = document.querySelector(".rules");
const rules = [...table.tBodies[0].rows];

function sortBy(heading) {
  const was = heading.getAttribute("aria-sort");
  const falling = was ? was === "ascending" : heading.classList.contains("number");
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
  // A rule without a figure goes last either way.
  const keyed = rules.map((row) => {
    const value = row.cells[heading.cellIndex].dataset.value;
    return { row, key: value === "" ? Infinity : Number(value) * (falling ? -1 : 1) };
  });
  keyed.sort((a, b) => (a.key > b.key) - (a.key < b.key));
  table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
}

for (const button of table.tHead.querySelectorAll("button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

// Among many rules, the reader wants the largest first.
const size = table.tHead.querySelector(".number");
if (size && rules.length > 20) sortBy(size);

const search = document.querySelector("#rules input");
const tally = document.querySelector("#rules output");
const everyRule = tally.value;
const texts = rules.map((row) =>
  [...row.querySelectorAll("b, .words, .decision")].map((part) => part.textContent.toLowerCase()).join("\n"),
);

function find(text) {
  search.value = text;
  const wanted = text.trim().toLowerCase();
  rules.forEach((row, place) => (row.hidden = !texts[place].includes(wanted)));
  const found = rules.filter((row) => !row.hidden).length;
  tally.value = wanted ? `${found.toLocaleString("en")} of ${everyRule}` : everyRule;
}

search.addEventListener("input", () => find(search.value));

for (const link of document.querySelectorAll(".branches a")) {
  link.addEventListener("click", () => {
    find("");
    for (const row of rules) row.classList.toggle("chosen", `#${row.id}` === link.getAttribute("href"));
  });
}
