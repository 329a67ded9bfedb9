// A panel of curves over the rounds, drawn up to the cursor.

import { abbreviate, formatCount, percent } from "../common/format.js";
import { legendKey } from "../common/legend.js";
import { clamp, interpolate, ticks } from "../common/numbers.js";
import { Card } from "./card.js";
import { lastKnown, unpack } from "./series.js";

export class LinesCard extends Card {
  constructor(kind, repaint) {
    super(kind);
    this.followPointer(repaint);
  }

  load(panel, marks, dates) {
    [this.marks, this.panel, this.dates] = [marks, panel, dates];
    [this.isShare, this.isCount] = [panel.unit ? panel.unit === "share" : panel.kind !== "regret", panel.unit === "count"];
    this.series = panel.series.map((line) => {
      const values = unpack(line.values);
      return { ...line, values, band: line.band?.map(unpack), known: lastKnown(values) };
    });
    this.name(panel.title, panel.note);
    this.warning.textContent = panel.warning;
    this.named = this.series.filter((line) => line.label);
    this.legend.replaceChildren(...this.named.map((line) => legendKey(line)));
    this.readouts = [...this.legend.querySelectorAll("b")];
    // A fixed width keeps the legend from rewrapping as the values change.
    for (const readout of this.readouts) readout.style.minWidth = "6.2ch";
  }

  format(value) {
    if (Number.isNaN(value)) return "…";
    if (this.isShare) return percent(value, 2);
    if (this.isCount) return Math.abs(value) < 100 ? (Math.abs(value) < 0.05 ? 0 : value).toFixed(1) : Math.abs(value) < 1e9 ? formatCount(value) : value.toExponential(1);
    const digits = Math.abs(value) < 1 ? 4 : Math.abs(value) < 10 ? 2 : 1;
    return (Math.abs(value) < 5e-5 ? 0 : value).toFixed(digits);
  }

  /** Write the cursor's values into the legend. All cards do this before any is painted, so layout runs once. */
  caption(cursor) {
    this.named.forEach((line, i) => (this.readouts[i].textContent = this.format(line.values[Math.floor(cursor)])));
  }

  paint(cursor, theme, close) {
    this.begin(theme);
    const { context, marks } = this;
    const [left, right, top, bottom] = [2.7 * theme.rem, this.width - 0.9 * theme.rem, 6, this.height - 1.25 * theme.rem];
    const [low, high] = (close && this.panel.closeRange) || this.panel.range;
    const x = (round) => left + (round / marks.at(-1)) * (right - left);
    const y = (value) => bottom - (clamp(value, low - 100 * (high - low), high + 100 * (high - low)) - low) / (high - low) * (bottom - top);

    const levels = ticks(low, high, Math.max((bottom - top) / (1.5 * theme.rem), 3));
    const digits = Math.max(0, -Math.floor(Math.log10(levels.step * 1.001)) - (this.isShare ? 2 : 0));
    for (const value of levels.values) {
      const pen = value === 0 ? { colour: theme.text, opacity: 0.45 } : { colour: theme.grid };
      this.stroke([[left, y(value)], [right, y(value)]], { ...pen, width: 1 });
      this.text(this.isShare ? percent(value, digits) : levels.step >= 500 ? abbreviate(value) : value.toFixed(digits), left - 6, y(value), "right");
    }
    const rounds = ticks(0, marks.at(-1), (right - left) / (3.2 * theme.rem)).values;
    let taken = -Infinity;
    for (const [round, label] of this.dates?.ticks ?? rounds.map((t) => [t, t ? abbreviate(t) : "round 0"])) {
      const half = context.measureText(label).width / 2;
      if (this.dates && (x(round) - half < taken || x(round) + half > this.width)) continue;
      taken = x(round) + half + 0.6 * theme.rem;
      if (this.dates) this.stroke([[x(round), top], [x(round), bottom]], { colour: theme.grid, width: 1 });
      this.text(label, x(round), bottom + 0.75 * theme.rem, "center");
    }

    const points = (values, until) => {
      const whole = Math.floor(until);
      const drawn = Array.from({ length: whole + 1 }, (_, i) => [x(marks[i]), y(values[i])]);
      if (until > whole) drawn.push(interpolate(drawn[whole], [x(marks[whole + 1]), y(values[whole + 1])], until - whole));
      return drawn;
    };
    context.save();
    context.beginPath();
    context.rect(left, top - 2, this.width, bottom - top + 4);
    context.clip();
    for (const { band, colour, known } of this.series.filter((line) => line.band && line.known >= 0)) {
      const [under, over] = band.map((edge) => points(edge, Math.min(cursor, known)));
      this.fill([...over, ...under.reverse()], colour, 0.18);
    }
    for (const line of this.series.filter((each) => each.known >= 0)) {
      const drawn = points(line.values, Math.min(cursor, line.known));
      if (line.tinted) this.fill([[drawn[0][0], bottom], ...drawn, [drawn.at(-1)[0], bottom]], line.colour, 0.3);
      this.stroke(drawn, line.label ? { ...line, width: line.tinted ? 1 : 2 } : { ...line, width: 1, opacity: 0.4 });
      this.dot(drawn.at(-1), line.colour, 3);
    }
    context.restore();

    if (this.pointerX === undefined) return this.showTooltip();
    const index = clamp(Math.round(((this.pointerX - left) / (right - left)) * marks.length) - 1, 0, Math.floor(cursor));
    this.stroke([[x(marks[index]), top], [x(marks[index]), bottom]], { colour: theme.text, width: 1, opacity: 0.5 });
    const rows = this.named.map((line) => legendKey(line, this.format(line.values[index])));
    this.showTooltip(x(marks[index]), this.dates?.labels[index] ?? `Round ${formatCount(marks[index])}`, rows);
  }
}
