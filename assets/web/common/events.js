// Events that one component sends to another through the window.

/** Tells the editor where the player's cursor is. `detail` is the fraction of the race played. */
export const CURSOR_EVENT = "labelshift-cursor";
