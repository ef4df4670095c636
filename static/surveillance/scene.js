// The scene's page: its tiles, zones and ships, and the list beside them.

import { clamp, Viewport } from "../core/viewport.js";

const byId = (id) => document.getElementById(id);
const scene = JSON.parse(byId("overlay").textContent);
const ships = new Map(scene.ships.map((ship) => [ship.id, ship]));
const tiles = new Map();
let selected;

function draw(parent, name, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text) element.textContent = text;
  parent.append(element);
  return element;
}

// Coarser levels stay beneath finer ones, so there is always something to see while tiles load.
const levels = [];
for (let level = scene.topLevel; level >= 0; level--) levels[level] = draw(byId("tiles"), "g", {});

function showTiles({ left, top, width, height, scale }) {
  const finest = clamp(Math.floor(-Math.log2(scale * devicePixelRatio)), 0, scene.topLevel);
  const wanted = new Set();
  for (let level = scene.topLevel; level >= finest; level--) {
    const side = scene.tile * 2 ** level;
    const first = (start) => Math.max(Math.floor(start / side), 0);
    for (let row = first(top); row * side < Math.min(top + height, scene.height); row++) {
      for (let column = first(left); column * side < Math.min(left + width, scene.width); column++) {
        const href = `${scene.tiles}${level}/${column}/${row}/${scene.tileQuery}`;
        const [x, y] = [column * side, row * side];
        const size = { width: Math.min(side, scene.width - x), height: Math.min(side, scene.height - y) };
        wanted.add(href);
        if (!tiles.has(href)) tiles.set(href, draw(levels[level], "image", { href, x, y, ...size, preserveAspectRatio: "none" }));
      }
    }
  }
  for (const [href, tile] of tiles) {
    if (!wanted.has(href)) tiles.delete(href) && tile.remove();
  }
}

function showScale(scale) {
  const metres = 10 ** Math.floor(Math.log10((160 / scale) * scene.resolution));
  byId("ruler").textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  byId("ruler").style.setProperty("--length", `${(metres / scene.resolution) * scale}px`);
  byId("map").style.setProperty("--pixel", `${1 / scale}px`);
}

const viewport = new Viewport(byId("map"), scene.width, scene.height, (view) => {
  showTiles(view);
  showScale(view.scale);
});

for (const zone of scene.zones) {
  const d = zone.rings.map((ring) => `M${ring.join(" ")}Z`).join("");
  const outline = draw(byId("zones"), "path", { d, class: zone.rules.length ? "restricted" : "" });
  draw(outline, "title", {}, [zone.name, ...zone.rules].join("\n"));
  draw(byId("zones"), "text", { x: zone.label[0], y: zone.label[1] }, zone.name);
}

for (const ship of ships.values()) {
  const state = ship.dark ? "dark" : ship.mmsi ? "matched" : "unknown";
  const label = `${Math.round(ship.length_m)} m · ${ship.name || ship.mmsi || (ship.dark ? "dark" : "unidentified")}`;
  ship.centre = [0, 1].map((axis) => (ship.corners[0][axis] + ship.corners[2][axis]) / 2);
  ship.shape = draw(byId("ships"), "g", { class: state });
  draw(ship.shape, "title", {}, label);
  draw(ship.shape, "circle", { cx: ship.centre[0], cy: ship.centre[1] });
  draw(ship.shape, "polygon", { points: ship.corners.join(" ") });
  ship.shape.addEventListener("click", () => viewport.wasDragged || select(ship));
  ship.entry = Object.assign(document.createElement("button"), { className: state, textContent: label });
  ship.entry.addEventListener("click", () => goTo(ship));
  byId("list").appendChild(document.createElement("li")).append(ship.entry);
  flag(ship, ship.alert);
}

function flag(ship, hasAlert) {
  for (const element of [ship.shape, ship.entry]) element.classList.toggle("alerted", hasAlert);
}

function select(ship) {
  for (const element of [selected?.shape, selected?.entry]) element?.removeAttribute("aria-current");
  for (const element of [ship.shape, ship.entry]) element.setAttribute("aria-current", "true");
  selected = ship;
  history.replaceState(null, "", `#ship-${ship.id}`);
  byId("ship").hidden = false;
  htmx.ajax("GET", byId("ship").dataset.url.replace("/0/", `/${ship.id}/`), { source: "#ship", target: "#ship" });
}

function goTo(ship) {
  select(ship);
  viewport.show(...ship.centre, Math.max(viewport.scale, (120 * scene.resolution) / Math.max(ship.length_m, 120)));
}

// A type set in the card may raise or withdraw an alert.
byId("ship").addEventListener("htmx:afterSwap", () => {
  flag(selected, Boolean(byId("ship").querySelector("[data-alert]:not([data-alert=dismissed])")));
});
byId("zoom-in").addEventListener("click", () => viewport.zoom(2));
byId("zoom-out").addEventListener("click", () => viewport.zoom(0.5));
byId("fit").addEventListener("click", () => viewport.fit());
byId("outlines").addEventListener("change", ({ target }) => byId("map").classList.toggle("bare", !target.checked));

const linked = ships.get(Number(location.hash.replace("#ship-", "")));
if (linked) goTo(linked);
