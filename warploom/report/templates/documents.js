// Looks up documents by title or id, and draws them as dots. It builds on page.js.
(() => {
  const section = document.querySelector("#documents");
  if (!section) return;
  const [HITS, AT_FIRST, GROUPS] = [10, 5, 12];
  const PULL = 4; // a topic draws a document by its weight to this power
  const held = JSON.parse(document.querySelector("#documents-held").textContent);
  const rows = held.id.map((_, row) => row);
  const [input, status, list, canvas, command] = ["input", "[role=status]", ".hits", "canvas", "code"].map(
    (part) => section.querySelector(part),
  );
  const circles = new Map(
    bubbles.map((bubble, index) => {
      const [x, y, r] = ["cx", "cy", "r"].map((name) => parseFloat(bubble.firstChild.getAttribute(name)) / 100);
      const colour = bubble.style.getPropertyValue("--hue");
      return [+topics[index].id.slice("topic-".length), { x, y, r, colour, name: bubble.dataset.name }];
    }),
  );
  const nameOf = (row) => held.title[row] ?? held.id[row];
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const quoted = (text) => `'${text.replace(/\p{Cc}/gu, " ").replaceAll("'", "'\\''")}'`; // for a shell
  let texts, dots, labels;
  let found = null; // the rows that match the query, best first
  let chosen = -1;

  // The look-up

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function link(hash, ...children) {
    const made = element("a", "", ...children);
    made.setAttribute("href", hash);
    return made;
  }

  const addressOf = (row) => `#document-${encodeURIComponent(held.id[row])}`;

  function hit(row) {
    const heading = [link(addressOf(row), element("b", "", element("bdi", "", nameOf(row))))];
    if (held.title[row]) heading.push(" ", element("span", "id", "id\u00a0", element("bdi", "", held.id[row])));
    const mixture = held.topics[row].flatMap((id, at) => {
      const weight = held.weights[row][at];
      const named = link(`#topic-${id}`, element("bdi", "", held.names[id]), ` ${weight}%`);
      named.style.setProperty("--hue", circles.get(id)?.colour ?? "gray");
      return weight ? [named] : [];
    });
    const item = element("li", row === chosen ? "open" : "", ...heading);
    item.append(element("p", "", ...(mixture.length ? mixture : ["It has no words, so no topic."])));
    if (held.degree) {
      const groups = held.groups[row].slice(0, GROUPS).map((group) => {
        const drawn = document.getElementById(`group-${group}`); // only the largest are
        return drawn ? link(`#group-${group}`, `group ${group}`) : element("span", "", `group ${group}`);
      });
      if (held.groups[row].length > GROUPS) groups.push(`and ${held.groups[row].length - GROUPS} more`);
      const figures = !held.degree[row] ? "It has no links of its own" : `${counted(held.degree[row], "neighbour")}, ${counted(held.triangles[row], "triangle")}`;
      item.append(element("p", "note", figures + (groups.length ? "; in" : ""), ...groups));
    }
    if (row === chosen) {
      const like = `warploom find ${held.ref} --like=${quoted(held.id[row])}`;
      item.append(element("p", "note", "More like it:", element("code", "", like)));
    }
    item.dataset.row = row;
    return item;
  }

  // Its id or its whole title, then whole words, then their beginnings; shorter titles first.
  function lookUp(query) {
    const terms = termsOf(query);
    const [whole, lowered] = [spaced(query), query.toLowerCase()];
    texts ??= rows.map((row) => [held.title[row] ?? "", held.id[row]].map(spaced));
    const rank = (row) => {
      const [title, id] = texts[row];
      if (held.id[row] === query) return -3;
      if (held.title[row]?.toLowerCase() === lowered) return -2;
      if (!terms.length) return Infinity;
      return title === whole || id === whole ? -1 : closeness(title + id, terms);
    };
    const ranks = rows.map(rank);
    const matches = rows.filter((row) => ranks[row] < Infinity);
    return matches.sort((a, b) => ranks[a] - ranks[b] || texts[a][0].length - texts[b][0].length);
  }

  const byTriangles = held.triangles ? [...rows].sort((a, b) => held.triangles[b] - held.triangles[a]) : rows;

  function update() {
    const query = input.value.trim();
    const listed = found?.slice(0, HITS) ?? byTriangles.slice(0, AT_FIRST);
    if (chosen >= 0 && !listed.includes(chosen)) listed.unshift(chosen);
    list.replaceChildren(...listed.map(hit));
    status.textContent = found ? `${found.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}` : "";
    const words = query.startsWith("-") ? `-- ${quoted(query)}` : quoted(query || "WORDS");
    command.textContent = `warploom find ${held.ref} ${words}`;
    if (found && !found.length) {
      list.append(element("li", "note", "No title or id on this page has that. Try ", element("code", "", command.textContent)));
    }
    draw();
  }

  function choose(row) {
    chosen = row;
    update();
    const item = list.querySelector(".open");
    item?.scrollIntoView({ block: "nearest" });
    item?.firstChild.focus({ preventScroll: true });
  }

  function followDocument() {
    const row = location.hash.startsWith("#document-") ? rows.findIndex((each) => addressOf(each) === location.hash) : -1;
    if (row < 0 && chosen < 0) return;
    choose(row);
    // After Back, the browser restores its own position a moment later.
    if (row >= 0) requestAnimationFrame(() => row === chosen && choose(row));
  }

  // The map

  // Two numbers below 1 that follow from an id, so that a document keeps its place in later versions.
  function lots(id) {
    let hash = 2166136261;
    for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 16777619);
    for (const factor of [0x85ebca6b, 0xc2b2ae35, 1]) hash = Math.imul(hash ^ (hash >>> 15), factor);
    return [(hash >>> 16) / 65536, (hash & 65535) / 65536];
  }

  function dotOf(row) {
    const main = circles.get(held.topics[row][0]);
    if (!main) return null;
    let [x, y, total] = [0, 0, 0];
    held.topics[row].forEach((id, at) => {
      const [circle, pull] = [circles.get(id), (held.weights[row][at] + 1) ** PULL];
      if (circle) [x, y, total] = [x + pull * circle.x, y + pull * circle.y, total + pull];
    });
    const [turn, area] = lots(held.id[row]);
    const [angle, reach] = [2 * Math.PI * turn, 0.8 * main.r * area ** 0.6];
    return { x: x / total + reach * Math.cos(angle), y: y / total + reach * Math.sin(angle), main };
  }

  // A topic's name goes in the middle of its dots.
  function labelOf(circle) {
    const own = dots.filter((dot) => dot?.main === circle);
    const middle = (axis) => own.map((dot) => dot[axis]).sort((a, b) => a - b)[own.length >> 1];
    return own.length ? [{ x: middle("x"), y: middle("y"), name: circle.name }] : [];
  }

  function draw() {
    const side = canvas.clientWidth;
    if (!dots || !side) return;
    const pen = canvas.getContext("2d");
    const { color, fontFamily } = getComputedStyle(section);
    canvas.width = canvas.height = side * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.max(0.9, Math.min(4, (0.2 * side) / Math.sqrt(rows.length)));
    const paint = (some, size, alpha) => {
      pen.globalAlpha = alpha;
      for (const dot of some.map((row) => dots[row]).filter(Boolean)) {
        pen.fillStyle = dot.main.colour;
        pen.beginPath();
        pen.arc(dot.x * side, dot.y * side, size, 0, 2 * Math.PI);
        pen.fill();
      }
    };
    paint(rows, radius, found ? 0.12 : 0.8);
    if (found) paint(found, found.length > 500 ? radius : 4, 1);

    Object.assign(pen, { globalAlpha: 1, font: `500 12px ${fontFamily}`, textAlign: "center", lineJoin: "round" });
    Object.assign(pen, { fillStyle: color, strokeStyle: getComputedStyle(canvas).backgroundColor, lineWidth: 3 });
    const taken = [];
    for (const { x, y, name } of labels) {
      const word = name.split(" ")[0];
      const half = pen.measureText(word).width / 2 + 3;
      const [across, down] = [Math.max(half, Math.min(x * side, side - half)), y * side + 4];
      if (taken.some(([a, d, h]) => Math.abs(a - across) < h + half && Math.abs(d - down) < 14)) continue;
      taken.push([across, down, half]);
      pen.strokeText(word, across, down);
      pen.fillText(word, across, down);
    }
    if (!dots[chosen]) return;
    Object.assign(pen, { strokeStyle: color, lineWidth: 2 });
    pen.beginPath();
    pen.arc(dots[chosen].x * side, dots[chosen].y * side, 8, 0, 2 * Math.PI);
    pen.stroke();
  }

  // The row of the dot at the pointer, or -1.
  function nearest({ offsetX, offsetY }) {
    const side = canvas.clientWidth;
    let [best, least] = [-1, 12];
    for (const row of dots ? (found ?? rows) : []) {
      const apart = dots[row] ? Math.hypot(dots[row].x * side - offsetX, dots[row].y * side - offsetY) : least;
      if (apart < least) [best, least] = [row, apart];
    }
    return best;
  }

  canvas.addEventListener("pointermove", (event) => {
    const row = nearest(event);
    canvas.style.cursor = row < 0 ? "" : "pointer";
    if (row < 0) pointAt(null);
    else showTip(`${nameOf(row)}\n${held.names[held.topics[row][0]]}`, { left: event.x, top: event.y - 6, width: 0 });
  });
  canvas.addEventListener("click", (event) => {
    const row = nearest(event);
    if (row < 0) return;
    remember(addressOf(row));
    choose(row);
  });
  list.addEventListener("click", (event) => {
    if (!event.target.closest("li > a")) return;
    event.preventDefault();
    const row = +event.target.closest("li").dataset.row;
    remember(addressOf(row));
    choose(row);
  });
  input.addEventListener("input", () => {
    [found, chosen] = [input.value.trim() ? lookUp(input.value.trim()) : null, -1];
    update();
  });
  // The dots are placed only once they come near the screen, which keeps the page quick to open.
  const place = () => {
    dots ??= rows.map(dotOf);
    labels ??= [...circles.values()].slice(0, 40).flatMap(labelOf);
    draw();
  };
  new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && !dots && place(), { rootMargin: "400px" }).observe(canvas);
  new ResizeObserver(draw).observe(canvas.parentElement);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  addEventListener("beforeprint", place);
  addEventListener("hashchange", followDocument);
  section.querySelector(".explorer").hidden = false;
  update();
  followDocument();
})();
