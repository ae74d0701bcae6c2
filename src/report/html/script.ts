/** The page's script: the filters, links that open what they lead to, and the picture's highlights. */
export const SCRIPT = `
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const cards = all(".change");
const boxes = all("#filters input[type=checkbox]");
const search = byId("search");
const texts = new Map(cards.map((card) => [card, card.textContent.toLowerCase()]));

function filter() {
  const words = search.value.toLowerCase().split(/\\s+/);
  const wanted = boxes.filter((box) => box.checked).map((box) => box.value);
  for (const card of cards) {
    card.hidden = !wanted.includes(card.dataset.category) || !words.every((word) => texts.get(card).includes(word));
  }
  byId("shown").textContent = cards.filter((card) => !card.hidden).length + " of " + cards.length + " objects shown";
}

function reveal(hash) {
  const card = cards.find(({ id }) => "#" + id === hash);
  if (!card) return;
  if (card.hidden) {
    search.value = "";
    boxes.find((box) => box.value === card.dataset.category).checked = true;
    filter();
  }
  card.open = true;
  card.querySelector("summary").focus();
  card.scrollIntoView();
}

function highlight({ target }) {
  const id = target.closest(".box")?.getAttribute("href").slice(1);
  for (const arrow of all(".arrow")) arrow.classList.toggle("lit", arrow.dataset.ends.split(" ").includes(id));
}

byId("filters").hidden = false;
byId("filters").addEventListener("input", filter);
byId("expand").addEventListener("click", () => cards.forEach((card) => (card.open = true)));
byId("collapse").addEventListener("click", () => cards.forEach((card) => (card.open = false)));
byId("order").addEventListener("mouseover", highlight);
document.addEventListener("focusin", highlight);
document.addEventListener("click", (event) => {
  const hash = event.target.closest("a")?.getAttribute("href");
  if (!hash?.startsWith("#object-")) return;
  event.preventDefault();
  location.hash = hash;
  reveal(hash);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
filter();
reveal(location.hash);
`;
