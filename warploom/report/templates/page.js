// Searches the topic list, names the circles of the map, and shows the charts' tips.
// Users' text is read from the page and set as textContent; it is never made into markup.
"use strict";

const topics = [...document.querySelectorAll(".topic")];
const LISTED_AT_FIRST = topics.length > 40 ? 20 : 40;
const matching = new Set(topics);
const map = document.querySelector(".map");
const bubbles = [...document.querySelectorAll(".map a")]; // in the order of `topics`

// The topic list

const search = document.querySelector(".search input");
const order = document.querySelector(".search select");
const more = document.querySelector("#more");
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const searchable = new Map();
let listAll = false;
let ordered = topics;

function textOf(topic) {
  if (!searchable.has(topic)) {
    const parts = [...topic.querySelectorAll(".dot, summary .badge, bdi, .examples p")].filter(
      (part) => !part.closest(".closest"),
    );
    searchable.set(topic, folded(parts.map((part) => part.textContent).join(" ")));
  }
  return searchable.get(topic);
}

function updateList() {
  const terms = folded(search.value).split(/\s+/).filter(Boolean);
  matching.clear();
  for (const topic of ordered) {
    if (terms.every((term) => textOf(topic).includes(term))) matching.add(topic);
    const late = !listAll && matching.size > LISTED_AT_FIRST && !topic.open;
    topic.hidden = late || !matching.has(topic);
  }
  more.hidden = listAll || matching.size <= LISTED_AT_FIRST;
  more.textContent = `Show all ${matching.size.toLocaleString("en")} topics`;
  search.nextElementSibling.textContent = terms.length ? `${matching.size} of ${topics.length}` : "";
  updateMap();
}

function updateMap() {
  topics.forEach((topic, index) => {
    bubbles[index].classList.toggle("unmatched", !matching.has(topic));
    bubbles[index].classList.toggle("open", topic.open);
  });
}

function reorder() {
  const key = (topic) => topic.dataset[order.value] ?? "";
  ordered = [...topics].sort((a, b) => parseFloat(key(b)) - parseFloat(key(a)) || 0);
  for (const topic of topics) topic.querySelector(".key").textContent = key(topic);
  more.before(...ordered);
  updateList();
}

function reveal(topic) {
  if (!topic) return;
  if (!matching.has(topic)) search.value = "";
  for (const other of topics) other.open = other === topic;
  updateList();
  topic.scrollIntoView({ block: "nearest" });
}

if (topics.length) {
  search.parentElement.hidden = false;
  search.addEventListener("input", updateList);
  order.addEventListener("change", reorder);
  more.addEventListener("click", () => {
    listAll = true;
    updateList();
  });
  document.addEventListener("toggle", updateMap, true);
  const linked = (hash) => topics.find((topic) => `#${topic.id}` === hash);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (map.contains(link)) event.preventDefault(); // the page must not jump away from the map
    reveal(linked(link?.getAttribute("href")));
  });
  new ResizeObserver(nameBubbles).observe(map.parentElement);
  updateList();
  reveal(linked(location.hash));
}

// The map

// Writes each topic's name in its circle, as large as fits. If it does not, its first word or its id.
function nameBubbles() {
  const ruler = document.createElement("canvas").getContext("2d");
  const family = getComputedStyle(map).fontFamily;
  const side = map.getBoundingClientRect().width;
  bubbles.forEach((bubble, index) => {
    const [circle, text] = bubble.children;
    const radius = (side * parseFloat(circle.getAttribute("r"))) / 100;
    text.replaceChildren();
    if (radius < 8) return;
    const words = bubble.dataset.name.split(" ");
    const half = Math.ceil(words.length / 2);
    const halves = [words.slice(0, half), words.slice(half)].map((part) => part.join(" "));
    const id = topics[index].querySelector(".dot").textContent;
    for (const lines of [halves.filter(Boolean), words.slice(0, 1), [id]]) {
      const size = [13, 12, 11, 10, 9].find((size) => {
        ruler.font = `500 ${size}px ${family}`;
        const widest = Math.max(...lines.map((line) => ruler.measureText(line).width));
        return Math.hypot(widest, lines.length * size * 0.8) <= 2.05 * radius;
      });
      if (!size) continue;
      text.style.fontSize = `${size}px`;
      lines.forEach((line, row) => {
        const span = text.appendChild(document.createElementNS(map.namespaceURI, "tspan"));
        span.setAttribute("x", text.getAttribute("x"));
        span.setAttribute("dy", `${1.15 * (row ? 1 : (1 - lines.length) / 2)}em`);
        span.textContent = line;
      });
      break;
    }
  });
}

// Tips

const tip = document.querySelector("#tip");
let pointed = null;

function tipFor(mark) {
  const topic = topics[bubbles.indexOf(mark)];
  if (!topic) return mark.dataset.tip;
  const [id, share] = [".dot", ".share"].map((part) => topic.querySelector(part).textContent);
  const words = [...topic.querySelectorAll(".words bdi")].slice(0, 5);
  return `Topic ${id} · ${share}\n${words.map((word) => word.textContent).join(", ")}`;
}

// Shows the tip of a chart's mark or a map's circle above it. Without one, hides the tip.
function pointAt(mark) {
  pointed?.classList.remove("pointed");
  pointed = mark;
  tip.hidden = !mark;
  if (!mark) return;
  mark.classList.add("pointed");
  tip.textContent = tipFor(mark);
  const { left, top, width } = mark.querySelector(".column, circle, .cross").getBoundingClientRect();
  const furthest = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(left + (width - tip.offsetWidth) / 2, furthest))}px`;
  tip.style.top = `${Math.max(4, top - tip.offsetHeight - 6)}px`;
}

document.addEventListener("pointerover", ({ target }) => pointAt(target.closest("[data-tip], .map a")));
document.addEventListener("scroll", () => pointAt(null));
for (const chart of document.querySelectorAll(".chart")) {
  const marks = [...chart.querySelectorAll("[data-tip]")];
  chart.addEventListener("blur", () => chart.contains(pointed) && pointAt(null));
  chart.addEventListener("keydown", ({ key }) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    const at = marks.indexOf(pointed);
    if (step) pointAt(at < 0 ? marks.at(Math.min(step, 0)) : marks.at((at + step) % marks.length));
    if (key === "Escape") pointAt(null);
  });
}
