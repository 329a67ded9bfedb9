// What the editor and the player share. Names from bundles only ever become text nodes.

const COUNTS = new Intl.NumberFormat("en-US");
const CURSOR_EVENT = "labelshift-cursor";
const DASHES = { solid: [], dot: [1.5, 4], dash: [7, 5], dashdot: [8, 4, 1.5, 4] };
const SVG_TAGS = new Set(["svg", "g", "path", "line", "circle", "text"]);

const between = (from, to, along) => from.map((value, k) => value + along * (to[k] - value));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (value) => COUNTS.format(Math.round(value));
const percent = (value, digits = 0) => `${(100 * value).toFixed(digits)}%`;
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** A legend entry: a stretch of the line, its label, and room for a value. */
function legendKey({ label, colour, dash = "solid" }, value = "") {
  const stroke = { stroke: colour ?? "currentColor", "stroke-width": 3 };
  const line = element("line", { x2: 20, y1: 4, y2: 4, "stroke-dasharray": DASHES[dash].map((d) => d * 0.7 + 0.5), ...stroke });
  const sample = element("svg", { viewBox: "0 0 20 8" }, line);
  return element("span", { class: "key" }, sample, element("span", {}, label), element("b", {}, value));
}

/** Round numbers from `low` to `high`, at most about `most` of them, and their spacing. */
function ticks(low, high, most) {
  const rough = (high - low) / Math.max(most, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const values = [];
  for (let i = Math.ceil(low / step); i * step <= high + step * 1e-6; i++) values.push(i * step + 0);
  return { values, step };
}

function roundLabel(value) {
  if (Math.abs(value) >= 1e6) return `${value / 1e6}M`;
  return Math.abs(value) >= 1000 ? `${value / 1000}k` : `${value}`;
}

/** An equilateral triangle inside a box, with the first class at the top. */
function triangleIn(left, top, width, height) {
  const side = Math.min(width, height / Math.sin(Math.PI / 3));
  const rise = side * Math.sin(Math.PI / 3);
  const [middle, apex] = [left + width / 2, top + (height - rise) / 2];
  return {
    corners: [[middle, apex], [middle - side / 2, apex + rise], [middle + side / 2, apex + rise]],
    /** Where three weights lie. With none of the three present, that is the centre. */
    place(a, b, c) {
      const total = a + b + c;
      if (!(total > 0)) return [middle, apex + (2 * rise) / 3];
      return [middle + (side * (c - b)) / (2 * total), apex + (rise * (b + c)) / total];
    },
    /** The three shares at a point, or on the edge for a point outside. */
    shares(x, y) {
      const [down, across] = [(y - apex) / rise, (x - middle) / side];
      const raw = [1 - down, down / 2 - across, down / 2 + across].map((v) => Math.max(v, 0));
      return raw.map((value) => value / (raw[0] + raw[1] + raw[2]));
    },
  };
}

/** Streamlit calls a component again on the same nodes whenever its data or the theme changes. */
function component(Kind) {
  const instances = new WeakMap();
  return (call) => {
    const root = call.parentElement.querySelector(".root");
    if (!instances.has(root)) instances.set(root, new Kind(root));
    instances.get(root).update(call.data, call.setTriggerValue);
  };
}

/** Listen to the window for as long as `root` is on the page. */
function listenWhileShown(root, type, listener) {
  const guarded = (event) => (root.isConnected ? listener(event) : window.removeEventListener(type, guarded));
  window.addEventListener(type, guarded);
}
