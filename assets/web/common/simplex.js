// The geometry of the simplex of three classes.

/** An equilateral triangle inside a box, with the first class at the top. */
export function triangleIn(left, top, width, height) {
  const side = Math.min(width, height / Math.sin(Math.PI / 3));
  const rise = side * Math.sin(Math.PI / 3);
  const [middle, apex] = [left + width / 2, top + (height - rise) / 2];
  return {
    corners: [[middle, apex], [middle - side / 2, apex + rise], [middle + side / 2, apex + rise]],
    /** The point for three weights, which need not sum to 1. If all are zero, it is the centre. */
    place(a, b, c) {
      const total = a + b + c;
      if (!(total > 0)) return [middle, apex + (2 * rise) / 3];
      return [middle + (side * (c - b)) / (2 * total), apex + (rise * (b + c)) / total];
    },
    /** The three shares at a point. A point outside the triangle is moved onto its edge. */
    shares(x, y) {
      const [down, across] = [(y - apex) / rise, (x - middle) / side];
      const raw = [1 - down, down / 2 - across, down / 2 + across].map((v) => Math.max(v, 0));
      return raw.map((value) => value / (raw[0] + raw[1] + raw[2]));
    },
  };
}
