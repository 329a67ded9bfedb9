// The editor's state that must survive a page switch, and so is kept on the window:
//
//   outbox, number     the edits that Python has not acknowledged, and the last edit's number
//   tool               "draw", "keyframes" or "triangle"
//   selected, corners  the class being edited, and the three classes of the triangle
//   dataset            the dataset that those classes belong to

export const memory = (window.labelshiftEditor ??= { outbox: [], number: 0, tool: "draw" });
