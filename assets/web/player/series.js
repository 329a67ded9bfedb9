// The arrays that Python sends: float64 values in base64, with NaN for those not yet computed.

export function unpack(text) {
  return new Float64Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

/** The index of a series' last value that has been computed, or -1. */
export function lastKnown(values, stride = 1) {
  return Math.floor(values.findLastIndex((value) => !Number.isNaN(value)) / stride);
}
