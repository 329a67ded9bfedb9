// Arithmetic for drawing charts.

export const interpolate = (from, to, along) => from.map((value, k) => value + along * (to[k] - value));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Axis ticks from `low` to `high`, and the step between them. `most` limits the number of steps. */
export function ticks(low, high, most) {
  const rough = (high - low) / Math.max(most, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const values = [];
  for (let i = Math.ceil(low / step); i * step <= high + step * 1e-6; i++) values.push(i * step + 0);
  return { values, step };
}
