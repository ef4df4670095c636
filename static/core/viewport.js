// Pan and zoom by dragging, the wheel, a double click, pinching or keys.

const CLOSEST = 12; // Screen pixels a unit of the content.
const KEYS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * The gestures. The content's point (x, y) is in the element's middle, at `scale` pixels a unit.
 * A subclass has `limitScale(scale)`, `limitCentre(x, y)`, `wheelFactor(event)`, `doubleClickFactor` and `draw()`.
 */
export class PanZoom {
  #pointers = new Map();
  dragsFrom = 0; // Pixels that a pointer may move and still click.
  wasDragged = false;

  constructor(element) {
    this.element = element;
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(this.wheelFactor(event), event);
    }, { passive: false });
    element.addEventListener("dblclick", (event) => this.zoom(this.doubleClickFactor, event));
    element.addEventListener("pointerdown", (event) => {
      this.#pointers.set(event.pointerId, event);
      this.wasDragged = false;
    });
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, (event) => this.#pointers.delete(event.pointerId));
    }
  }

  show(x, y, scale) {
    this.scale = this.limitScale(scale);
    [this.x, this.y] = this.limitCentre(x, y);
    this.draw();
  }

  /** The point under `at`, which has clientX and clientY, stays where it is; by default the middle does. */
  zoom(factor, at) {
    const box = this.element.getBoundingClientRect();
    const dx = at ? at.clientX - box.left - box.width / 2 : 0;
    const dy = at ? at.clientY - box.top - box.height / 2 : 0;
    const scale = this.limitScale(this.scale * factor);
    const shift = 1 / this.scale - 1 / scale;
    this.show(this.x + dx * shift, this.y + dy * shift, scale);
  }

  /** Move the content by so many pixels. */
  pan(dx, dy) {
    this.show(this.x - dx / this.scale, this.y - dy / this.scale, this.scale);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (!last || (!this.wasDragged && apart(last, event) < this.dragsFrom)) return;
    this.wasDragged = true;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    if (other) this.zoom((apart(event, other) || 1) / (apart(last, other) || 1), other);
    else this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
  }
}

/** Content of `width` x `height` units in an <svg> or <canvas>. `onChange` gets the part in view. */
export class Viewport extends PanZoom {
  #frame = 0;
  dragsFrom = 4;
  doubleClickFactor = 2;

  constructor(element, width, height, onChange) {
    super(element);
    Object.assign(this, { width, height, onChange });
    this.fit();
    new ResizeObserver(() => this.#paint()).observe(element);
    element.addEventListener("keydown", (event) => this.#key(event));
  }

  get #fitting() {
    return Math.min(this.element.clientWidth / this.width, this.element.clientHeight / this.height);
  }

  limitScale = (scale) => clamp(scale, this.#fitting / 2, Math.max(CLOSEST, this.#fitting));
  limitCentre = (x, y) => [clamp(x, 0, this.width), clamp(y, 0, this.height)];
  wheelFactor = (event) => Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002));
  fit = () => this.show(this.width / 2, this.height / 2, this.#fitting);

  draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#paint());
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in KEYS) this.pan(...KEYS[event.key]);
    else if (["+", "=", "-"].includes(event.key)) this.zoom(event.key === "-" ? 1 / 1.5 : 1.5);
    else return;
    event.preventDefault();
  }

  #paint() {
    const [width, height] = [this.element.clientWidth / this.scale, this.element.clientHeight / this.scale];
    const [left, top] = [this.x - width / 2, this.y - height / 2];
    this.element.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
    this.onChange({ left, top, width, height, scale: this.scale });
  }
}
