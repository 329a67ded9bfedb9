// Numbers and names as labels.

const COUNTS = new Intl.NumberFormat("en-US");

export const formatCount = (value) => COUNTS.format(Math.round(value));
export const percent = (value, digits = 0) => `${(100 * value).toFixed(digits)}%`;
export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** A short label for an axis, such as 2k or 1.5M. */
export function abbreviate(value) {
  if (Math.abs(value) >= 1e6) return `${value / 1e6}M`;
  return Math.abs(value) >= 1000 ? `${value / 1000}k` : `${value}`;
}
