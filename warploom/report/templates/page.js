// Searches the topic list, keeps the address on the open topic, names the circles of the map, and
// shows the charts' tips. Users' text is set as textContent; it is never made into markup.
"use strict";

const topics = [...document.querySelectorAll(".topic")];
const LISTED_AT_FIRST = topics.length > 40 ? 20 : 40;
const matching = new Set(topics);
const map = document.querySelector(".map");
const bubbles = [...document.querySelectorAll(".map a")]; // in the order of `topics`

// Searching

const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ς: "σ", ß: "ss", æ: "ae", œ: "oe" };
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;

// Text without case or accents, with a space on each side of every word. In scripts that are
// written without spaces, each character counts as a word.
function spaced(text) {
  const folded = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase()
    .replace(/[øłđðħıςßæœ]/g, (letter) => PLAIN_LETTERS[letter]);
  return ` ${folded.replace(UNSPACED, " $& ").replace(/[^\p{L}\p{N}\p{M}]+/gu, " ").trim()} `;
}

const termsOf = (query) => query.split(/\s+/).map(spaced).filter((term) => term.trim());

// 0 if each term is a whole word of the text, 1 if some only begin one, else Infinity.
function closeness(text, terms) {
  if (!terms.every((term) => text.includes(term.slice(0, -1)))) return Infinity;
  return terms.every((term) => text.includes(term)) ? 0 : 1;
}

// The topic list

const search = document.querySelector("#topics .search input");
const order = document.querySelector("#topics .search select");
const more = document.querySelector("#more");
const searchable = new Map();
let listAll = false;
let ordered = topics;

// The topic's own words, and those with the rest of what it shows.
function textsOf(topic) {
  if (!searchable.has(topic)) {
    const text = (parts) =>
      spaced([...topic.querySelectorAll(parts)].map((part) => part.textContent).join(" "));
    const own = text(".dot, summary .badge, summary bdi, .words bdi");
    searchable.set(topic, [own, own + text(".examples bdi, .examples p, table bdi")]);
  }
  return searchable.get(topic);
}

// Whole words come before beginnings, and within each, the topic's own before its documents'.
function rankOf(topic, terms) {
  if (!terms.length) return 0;
  const [own, all] = textsOf(topic).map((text) => closeness(text, terms));
  return Math.min(2 * own, 2 * all + 1);
}

function updateList() {
  const terms = termsOf(search.value);
  const ranks = new Map(topics.map((topic) => [topic, rankOf(topic, terms)]));
  const ranked = [...ordered].sort((a, b) => ranks.get(a) - ranks.get(b) || 0);
  matching.clear();
  for (const topic of ranked) {
    if (ranks.get(topic) < Infinity) matching.add(topic);
    const late = !listAll && matching.size > LISTED_AT_FIRST && !topic.open;
    const listsTheWord = terms.length && ranks.get(topic) === 0;
    topic.hidden = (late && !listsTheWord) || !matching.has(topic);
  }
  // Only those in sight are put in order, since moving a thousand would hold up typing.
  const shown = ranked.filter((topic) => !topic.hidden);
  const standing = document.querySelectorAll(".topic:not([hidden])");
  if (shown.some((topic, at) => topic !== standing[at])) more.before(...shown);
  more.hidden = shown.length === matching.size;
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
  ordered = [...topics].sort((a, b) => (parseFloat(key(b)) || 0) - (parseFloat(key(a)) || 0));
  for (const topic of topics) topic.querySelector(".key").textContent = key(topic);
  updateList();
}

function openAlone(topic) {
  if (topic && !matching.has(topic)) search.value = "";
  for (const other of topics) other.open = other === topic;
  updateList();
}

// Shows as much of it as fits, and always its heading.
function reveal(topic) {
  openAlone(topic);
  topic.scrollIntoView({ block: "nearest" });
  topic.firstElementChild.scrollIntoView({ block: "nearest" });
  topic.firstElementChild.focus({ preventScroll: true });
}

const linked = (hash) => topics.find((topic) => `#${topic.id}` === hash);
const remember = (hash) => hash !== location.hash && history.pushState(null, "", hash);

function followAddress() {
  const topic = linked(location.hash);
  if (["", "#topics"].includes(location.hash)) openAlone(null);
  if (!topic) return;
  reveal(topic);
  // After Back, the browser restores its own position a moment later.
  requestAnimationFrame(() => topic.open && reveal(topic));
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
  document.addEventListener("click", (event) => {
    const heading = event.target.closest(".topic > summary");
    const topic = heading?.parentElement ?? linked(event.target.closest("a")?.getAttribute("href"));
    if (!topic || (!heading && (event.ctrlKey || event.metaKey))) return;
    event.preventDefault();
    const closing = heading && topic.open;
    remember(closing ? "#topics" : `#${topic.id}`);
    if (closing) topic.open = false;
    else if (!heading) reveal(topic);
    else {
      const { top } = heading.getBoundingClientRect();
      openAlone(topic);
      scrollBy(0, heading.getBoundingClientRect().top - top); // one above it may have closed
    }
  });
  addEventListener("hashchange", followAddress);
  new ResizeObserver(nameBubbles).observe(map.parentElement);
  updateList();
  followAddress();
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
  showTip(tipFor(mark), mark.querySelector(".column, circle, .cross").getBoundingClientRect());
}

function showTip(text, { left, top, width }) {
  tip.hidden = false;
  tip.textContent = text;
  const furthest = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(left + (width - tip.offsetWidth) / 2, furthest))}px`;
  tip.style.top = `${Math.max(4, top - tip.offsetHeight - 6)}px`;
}

document.addEventListener("pointerover", ({ target }) => pointAt(target.closest("[data-tip], .map a")));
for (const event of ["scroll", "resize"]) addEventListener(event, () => pointAt(null));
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
