// A card with a heading, a legend and a canvas that stays sharp at any size and pixel density.

import { element } from "../common/dom.js";
import { DASHES } from "../common/legend.js";
import { clamp } from "../common/numbers.js";

export class Card {
  constructor(kind) {
    this.title = element("h3");
    this.note = element("span", { class: "note muted" });
    this.legend = element("div", { class: "legend" });
    this.warning = element("div", { class: "warning" });
    this.canvas = element("canvas", { role: "img" });
    this.plot = element("div", { class: "plot" }, this.canvas);
    const header = element("header", {}, this.title, this.note);
    this.node = element("section", { class: `card ${kind}` }, header, this.legend, this.warning, this.plot);
    this.context = this.canvas.getContext("2d");
  }

  name(title, note) {
    this.title.textContent = title;
    this.note.textContent = note;
    this.canvas.setAttribute("aria-label", `${title}. ${note}`);
  }

  inSight() {
    const { top, bottom } = this.canvas.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  /** Size and clear the canvas. Drawing is then in CSS pixels. */
  begin(theme) {
    const { canvas, context } = this;
    [this.theme, this.width, this.height] = [theme, canvas.clientWidth, canvas.clientHeight];
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    Object.assign(context, { font: `${0.75 * theme.rem}px ${theme.font}`, textBaseline: "middle", lineJoin: "round" });
  }

  text(words, x, y, align, maxWidth) {
    Object.assign(this.context, { fillStyle: this.theme.text, globalAlpha: 0.75, textAlign: align });
    this.context.fillText(words, x, y, maxWidth);
  }

  trace(points) {
    this.context.beginPath();
    for (const [x, y] of points) if (!Number.isNaN(y)) this.context.lineTo(x, y);
  }

  stroke(points, { colour, dash = "solid", width = 2, opacity = 1 }) {
    const scale = this.theme.rem / 16;
    this.trace(points);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width * scale, globalAlpha: opacity });
    this.context.setLineDash(DASHES[dash].map((length) => length * scale));
    this.context.stroke();
  }

  fill(points, colour, opacity) {
    this.trace(points);
    Object.assign(this.context, { fillStyle: colour, globalAlpha: opacity });
    this.context.fill();
  }

  dot([x, y], colour, radius) {
    this.context.beginPath();
    this.context.arc(x, y, (radius * this.theme.rem) / 16, 0, 2 * Math.PI);
    Object.assign(this.context, { fillStyle: colour, globalAlpha: 1 });
    this.context.fill();
  }

  /** Show a tooltip beside position `x` on the canvas. Called without a heading, it hides the tooltip. */
  showTooltip(x, heading, rows) {
    this.tooltip?.remove();
    if (!heading) return;
    this.tooltip = element("div", { class: "tooltip" }, element("b", {}, heading), ...rows);
    this.plot.append(this.tooltip);
    const { offsetWidth } = this.tooltip;
    const left = x > this.width / 2 ? x - offsetWidth - 12 : x + 12;
    this.tooltip.style.left = `${clamp(left, 0, Math.max(this.width - offsetWidth, 0))}px`;
  }

  /** Call `repaint` whenever the pointer's x over the canvas changes. */
  followPointer(repaint) {
    const follow = (x) => {
      this.pointerX = x;
      repaint();
    };
    this.canvas.onpointermove = this.canvas.onpointerdown = (event) => follow(event.offsetX);
    this.canvas.onpointerleave = () => follow(undefined);
  }
}
