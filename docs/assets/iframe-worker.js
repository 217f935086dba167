// A page that is opened from disk may not start a web worker, and the theme's search runs in one.
// This stand-in runs the worker's script in a hidden frame. It passes messages, and nothing else.
if (location.protocol === "file:") {
  window.Worker = class extends EventTarget {
    #scope;

    constructor(url) {
      super();
      const frame = document.createElement("iframe");
      frame.hidden = true;
      frame.srcdoc = `<script src="${new URL(url, location.href)}"></script>`;
      this.#scope = new Promise((resolve) => {
        frame.onload = () => {
          frame.contentWindow.postMessage = (data) => deliver(this, data);
          resolve(frame.contentWindow);
        };
      });
      // Indexing blocks the page in a frame, so it waits until the reader wants to search.
      const input = document.querySelector("[data-md-component=search-query]");
      input.addEventListener("focus", () => document.body.append(frame), { once: true });
    }

    async postMessage(data) {
      deliver(await this.#scope, data);
    }
  };

  const deliver = (target, data) => target.dispatchEvent(new MessageEvent("message", { data }));
}
