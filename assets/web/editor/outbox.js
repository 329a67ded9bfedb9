// Sends edits to Python. Streamlit can merge or drop quick messages, so edits are numbered, and each
// is sent again until Python has acknowledged it.

import { memory } from "./memory.js";

const RESEND_MS = 1500;

export class Outbox {
  constructor(root) {
    this.root = root;
  }

  get isEmpty() {
    return memory.outbox.length === 0;
  }

  /** Take Python's latest data, and forget the edits that it acknowledges. */
  update(data, send) {
    [this.data, this.send] = [data, send];
    memory.outbox = memory.outbox.filter((edit) => edit.number > data.acknowledged);
    this.resendLater();
  }

  post(action, curve) {
    memory.number = Math.max(memory.number, this.data.acknowledged) + 1;
    memory.outbox.push({ number: memory.number, dataset: this.data.dataset, action, curve });
    this.flush();
  }

  flush() {
    if (!this.isEmpty && this.root.isConnected) this.send("edits", [...memory.outbox]);
    this.resendLater();
  }

  resendLater() {
    clearTimeout(this.timer);
    if (!this.isEmpty && this.root.isConnected) this.timer = setTimeout(() => this.flush(), RESEND_MS);
  }
}
