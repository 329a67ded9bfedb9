// The leaderboard: a table whose cells are buttons, shaded by their gap to the best learner.

import { component } from "../common/component.js";
import { element } from "../common/dom.js";
import { legendKey } from "../common/legend.js";
import { clamp } from "../common/numbers.js";

// The gaps shown in the colour key, in percentage points of error.
const SCALE = [0, 0.25, 0.5, 1, 2, 4];

function shade(points) {
  const strength = 0.7 * (1 - Math.sqrt(clamp(points / SCALE.at(-1), 0, 1))) ** 1.5;
  return `--shade: rgb(122 110 232 / ${strength + 0.06})`;
}

class Board {
  constructor(root) {
    this.root = root;
  }

  update({ tables }, send) {
    this.send = send;
    // Cells are filled in place, so that a click or the focus survives the arrival of results.
    const layout = JSON.stringify(tables.map(({ title, shifts, rows }) => [title, shifts, rows.map((row) => row.label)]));
    if (layout !== this.layout) this.build(tables);
    this.layout = layout;
    const cells = tables.flatMap((table) => table.rows.flatMap((row) => row.cells));
    this.root.querySelectorAll("td button").forEach((button, i) => this.fill(button, cells[i]));
  }

  build(tables) {
    const section = ({ title, shifts, rows }) => {
      const head = element("tr", {}, element("th"), ...shifts.map((shift) => element("th", { scope: "col" }, shift)));
      const line = (row) => {
        const cells = row.cells.map(() => element("td", {}, element("button", {}, element("span"), element("small"))));
        return element("tr", {}, element("th", { scope: "row" }, legendKey(row)), ...cells);
      };
      const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows.map(line)));
      return element("section", {}, element("h3", {}, title), element("div", { class: "scroll" }, table));
    };
    const swatches = SCALE.map((points) => element("span", { class: "swatch", style: shade(points) }, `${points}${points === SCALE.at(-1) ? "+" : ""}`));
    const cue = element("span", { class: "cue muted" }, "Swipe the table sideways for more shifts.");
    const scale = element("div", { class: "scale" }, cue, "Percentage points behind the best learner that uses no labels:", ...swatches, "Outlined rows are given the labels or the true mix.");
    this.root.replaceChildren(...tables.map(section), scale);
  }

  fill(button, cell) {
    button.firstChild.textContent = cell.error ?? "…";
    button.lastChild.textContent = cell.spread ?? "";
    button.className = cell.leads ? "leads" : cell.told ? "told" : "";
    button.style.cssText = cell.error && !cell.told ? shade(cell.behind) : "";
    button.title = cell.hint;
    button.onclick = () => this.send("open", cell.row + 1);
  }
}

export default component(Board);
