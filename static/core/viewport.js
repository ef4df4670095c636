// Pan and zoom an <svg> by dragging, the wheel, pinching or keys. Its units are the scene's pixels.

const CLOSEST = 12; // Screen pixels a scene pixel.
const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Viewport {
  #pointers = new Map();
  #frame = 0;
  wasDragged = false;

  constructor(svg, width, height, onChange) {
    Object.assign(this, { svg, width, height, onChange });
    this.fit();
    new ResizeObserver(() => this.#draw()).observe(svg);
    svg.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    svg.addEventListener("dblclick", (event) => this.zoom(2, event));
    svg.addEventListener("keydown", (event) => this.#key(event));
    svg.addEventListener("pointerdown", (event) => {
      this.#pointers.set(event.pointerId, event);
      this.wasDragged = false;
    });
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, (event) => this.#pointers.delete(event.pointerId));
    }
  }

  get #fitting() {
    return Math.min(this.svg.clientWidth / this.width, this.svg.clientHeight / this.height);
  }

  fit() {
    this.show(this.width / 2, this.height / 2, this.#fitting);
  }

  show(x, y, scale) {
    const between = (value, low, high) => Math.min(Math.max(value, low), high);
    this.scale = between(scale, this.#fitting / 2, Math.max(CLOSEST, this.#fitting));
    this.x = between(x, 0, this.width);
    this.y = between(y, 0, this.height);
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  /** The point under `at`, which has clientX and clientY, stays where it is. */
  zoom(factor, at) {
    const box = this.svg.getBoundingClientRect();
    const dx = at ? at.clientX - box.left - box.width / 2 : 0;
    const dy = at ? at.clientY - box.top - box.height / 2 : 0;
    const before = this.scale;
    this.show(this.x, this.y, before * factor);
    const shift = 1 / before - 1 / this.scale;
    this.show(this.x + dx * shift, this.y + dy * shift, this.scale);
  }

  #pan(dx, dy) {
    this.show(this.x + dx / this.scale, this.y + dy / this.scale, this.scale);
  }

  #wheel(event) {
    event.preventDefault();
    this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), event);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in KEYS) this.#pan(...KEYS[event.key].map((step) => step * 80));
    else if (["+", "=", "-"].includes(event.key)) this.zoom(event.key === "-" ? 1 / 1.5 : 1.5);
    else return;
    event.preventDefault();
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (!last || (!this.wasDragged && apart(last, event) < 4)) return;
    this.wasDragged = true;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    if (other) this.zoom((apart(event, other) + 1) / (apart(last, other) + 1), other);
    else this.#pan(last.clientX - event.clientX, last.clientY - event.clientY);
  }

  #draw() {
    const [width, height] = [this.svg.clientWidth / this.scale, this.svg.clientHeight / this.scale];
    const [left, top] = [this.x - width / 2, this.y - height / 2];
    this.svg.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
    this.onChange({ left, top, width, height, scale: this.scale });
  }
}
