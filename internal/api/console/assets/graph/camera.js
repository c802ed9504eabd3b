// Pans and zooms a drawing. It moves one element, and so draws nothing again.

const MARGIN = 24;
const SCALES = { least: 0.1, legible: 0.8, most: 2.5 };
const DRAG_FROM = 4;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  #window = null;
  #world = null;
  #size = { width: 0, height: 0 };
  #focus = null;

  attach(window) {
    this.#window = window;
    this.#world = window.querySelector(".world");
    new ResizeObserver(() => this.frame(this.#size, this.#focus)).observe(window);
    window.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    window.addEventListener("pointerdown", (event) => this.#drag(event));
  }

  get #view() {
    return this.#window?.getBoundingClientRect() ?? new DOMRect();
  }

  #move(x, y, scale = this.scale) {
    Object.assign(this, { x, y, scale });
    this.#world?.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  pan(right, down) {
    this.#move(this.x + right, this.y + down);
  }

  // zoom keeps one point of the window where it is.
  zoom(factor, x = this.#view.width / 2, y = this.#view.height / 2) {
    const scale = Math.min(SCALES.most, Math.max(SCALES.least, this.scale * factor));
    this.#move(x - ((x - this.x) * scale) / this.scale, y - ((y - this.y) * scale) / this.scale, scale);
  }

  fit(least = SCALES.least) {
    const [view, { width, height }] = [this.#view, this.#size];
    const scale = Math.max(least, Math.min(1, (view.width - 2 * MARGIN) / (width || 1), (view.height - 2 * MARGIN) / (height || 1)));
    this.#move(Math.max(MARGIN, (view.width - width * scale) / 2), Math.max(MARGIN, (view.height - height * scale) / 2), scale);
  }

  // frame shows as much of a new drawing as stays legible, and in any case the box in focus.
  frame(size, focus) {
    this.#size = size;
    this.fit(SCALES.legible);
    this.#focus = focus;
    if (!focus) return;
    // Where the drawing is larger than the window, the focus goes to the middle, as far as the drawing's edges allow.
    const { scale } = this;
    const centre = (now, whole, start, length, room) => {
      const lowest = room - MARGIN - whole * scale;
      return lowest >= MARGIN ? now : Math.min(MARGIN, Math.max(lowest, Math.max(MARGIN, (room - length * scale) / 2) - start * scale));
    };
    this.#move(centre(this.x, size.width, focus.x, focus.width, this.#view.width), centre(this.y, size.height, focus.y, focus.height, this.#view.height));
  }

  reveal(box) {
    this.#focus = box;
    if (!box) return;
    const shift = (start, length, room) => Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - length));
    const { scale } = this;
    this.pan(shift(this.x + box.x * scale, box.width * scale, this.#view.width), shift(this.y + box.y * scale, box.height * scale, this.#view.height));
  }

  // The wheel scrolls the page, unless the drawing has the focus. A pinch comes as the wheel with Ctrl.
  #wheel(event) {
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== this.#window) return;
    event.preventDefault();
    const steps = Math.max(-25, Math.min(25, event.deltaY));
    this.zoom(Math.exp(-steps / 150), event.clientX - this.#view.x, event.clientY - this.#view.y);
  }

  #drag(start) {
    if (start.button !== 0 || !start.isPrimary) return;
    const [from, dragging] = [{ x: this.x, y: this.y }, new AbortController()];
    const listen = (name, listener) => addEventListener(name, listener, { signal: dragging.signal });
    listen("pointermove", (event) => {
      const [right, down] = [event.clientX - start.clientX, event.clientY - start.clientY];
      // Once the pointer is captured, its click no longer goes to a box.
      if (Math.hypot(right, down) > DRAG_FROM) this.#window.setPointerCapture(start.pointerId);
      if (this.#window.hasPointerCapture(start.pointerId)) this.#move(from.x + right, from.y + down);
    });
    for (const name of ["pointerup", "pointercancel"]) listen(name, () => dragging.abort());
  }
}
