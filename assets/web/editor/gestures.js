// One gesture per tool. Each is started when a pointer goes down, and returns a function that takes
// every later pointer event and gives the curve as edited so far.

import { extendStroke, frameAt, fromPath, rounded, withKeyframeAt, withStroke } from "./curve.js";

const DRAG_PIXELS = 3;

const hasMoved = (from, to) => Math.hypot(to.x - from.x, to.y - from.y) > DRAG_PIXELS;

/** Draw the selected class's share freehand. A click without a drag changes nothing. */
export function drawGesture(timeline, frames, selected, event) {
  const [start, stroke] = [timeline.locate(event), new Map()];
  let [previous, dragging] = [start, false];
  return (next) => {
    const at = timeline.locate(next);
    extendStroke(stroke, previous, at);
    [previous, dragging] = [at, dragging || hasMoved(start, at)];
    return dragging ? withStroke(frames, selected, stroke) : frames;
  };
}

/** Drag the keyframe under the pointer. If there is none, add one and drag that. */
export function keyframeGesture(timeline, frames, selected, event) {
  const start = timeline.locate(event);
  let [index, dragging] = [timeline.keyframeNear(frames, selected, event), false];
  if (index < 0) {
    const time = rounded(start.time);
    index = frames.filter((frame) => frame.time < time).length;
    if (frames[index]?.time !== time) frames = frames.toSpliced(index, 0, frameAt(frames, time));
    dragging = true;
  }
  return (next) => {
    const at = timeline.locate(next);
    dragging ||= hasMoved(start, at);
    return dragging ? withKeyframeAt(frames, index, selected, at) : frames;
  };
}

/** Draw a path on the triangle, which replaces the whole curve. */
export function triangleGesture(triangle, corners, nClasses) {
  const path = [];
  return (next) => {
    path.push(triangle.locate(next));
    return fromPath(path, corners, nClasses);
  };
}
