// The editor's state that must survive a page switch, and so is kept on the window:
//
//   outbox, number     the edits that Python has not acknowledged, and the last edit's number
//   tool               "draw", "keyframes" or "triangle"
//   selected, corners  the class being edited, and the three classes of the triangle
//   dataset            the dataset that those classes belong to

export const memory = (window.labelshiftEditor ??= { outbox: [], number: 0, tool: "draw", ...choices() });

/** The tool and the classes also survive a reload, unless the browser refuses to store anything. */
function choices() {
  try {
    const storage = window.sessionStorage;
    window.addEventListener("pagehide", () => {
      const { tool, selected, corners, dataset } = window.labelshiftEditor;
      storage.setItem("labelshift-editor", JSON.stringify({ tool, selected, corners, dataset }));
    });
    return JSON.parse(storage.getItem("labelshift-editor"));
  } catch {
    return {};
  }
}
