// Zoom and pan the photo in a frame: wheel, double click, pinch and drag.

const MOST = 8;

export class Zoom {
  #scale = 1;
  #x = 0;
  #y = 0;
  #pointers = new Map();

  constructor(frame) {
    this.frame = frame;
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.by(Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / 300), event);
    }, { passive: false });
    frame.addEventListener("dblclick", (event) => this.by(this.#scale > 1 ? 0 : 3, event));
    frame.addEventListener("pointerdown", (event) => {
      frame.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    });
    frame.addEventListener("pointermove", (event) => this.#move(event));
    for (const name of ["pointerup", "pointercancel"]) {
      frame.addEventListener(name, (event) => this.#pointers.delete(event.pointerId));
    }
  }

  reset() {
    this.#scale = 1;
    this.#draw(0, 0);
  }

  /** The point under `at` stays where it is; by default that is the centre. */
  by(factor, at) {
    const box = this.frame.getBoundingClientRect();
    const x = at ? at.clientX - box.left - box.width / 2 : 0;
    const y = at ? at.clientY - box.top - box.height / 2 : 0;
    const scale = Math.max(1, Math.min(MOST, this.#scale * factor));
    this.#x = x - ((x - this.#x) * scale) / this.#scale;
    this.#y = y - ((y - this.#y) * scale) / this.#scale;
    this.#scale = scale;
    this.#draw(box.width, box.height);
  }

  pan(x, y) {
    this.#x += x;
    this.#y += y;
    this.by(1);
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    if (other) {
      const gap = (a) => Math.hypot(a.clientX - other.clientX, a.clientY - other.clientY) || 1;
      this.by(gap(event) / gap(before), other);
    } else this.pan(event.clientX - before.clientX, event.clientY - before.clientY);
  }

  #draw(width, height) {
    const within = (shift, size) => {
      const room = (size * (this.#scale - 1)) / 2;
      return Math.max(-room, Math.min(room, shift));
    };
    this.#x = within(this.#x, width);
    this.#y = within(this.#y, height);
    this.frame.classList.toggle("zoomed", this.#scale > 1);
    const photo = this.frame.firstElementChild;
    if (photo) photo.style.transform = `translate(${this.#x}px, ${this.#y}px) scale(${this.#scale})`;
  }
}
