// Zoom and pan the photo in a frame, which it always fills. (0, 0) is the photo's middle.

import { clamp, PanZoom } from "../core/viewport.js";

const MOST = 8;

export class Zoom extends PanZoom {
  constructor(frame) {
    super(frame);
    frame.addEventListener("pointerdown", (event) => frame.setPointerCapture(event.pointerId));
    this.reset();
  }

  limitScale = (scale) => clamp(scale, 1, MOST);
  wheelFactor = (event) => Math.exp(-clamp(event.deltaY, -100, 100) / 300);
  reset = () => this.show(0, 0, 1);
  by = (factor) => this.zoom(factor);

  get doubleClickFactor() {
    return this.scale > 1 ? 0 : 3;
  }

  limitCentre(x, y) {
    if (this.scale === 1) return [0, 0]; // Each new photo starts here, and must not wait for a layout.
    const { width, height } = this.element.getBoundingClientRect();
    const room = (1 - 1 / this.scale) / 2;
    return [clamp(x, -room * width, room * width), clamp(y, -room * height, room * height)];
  }

  draw() {
    this.element.classList.toggle("zoomed", this.scale > 1);
    const photo = this.element.firstElementChild;
    if (photo) photo.style.transform = `scale(${this.scale}) translate(${-this.x}px, ${-this.y}px)`;
  }
}
