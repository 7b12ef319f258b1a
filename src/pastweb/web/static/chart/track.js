// One row of the chart: a label and a canvas. Subclasses say what is painted and what lies under a point.

import { h } from "../dom.js";
import { colour } from "../theme.js";

export class Track {
  pinTop = 0;

  constructor(selector) {
    this.canvas = h("canvas");
    this.plot = h(".plot", this.canvas);
    this.label = h(".label");
    this.element = h(`.track${selector}`, this.label, this.plot);
  }

  /** `pins` are the captures that are open, as `{time, name}`. */
  draw(scale, marks, pins) {
    const { canvas } = this;
    this.height = canvas.clientHeight;
    const [width, height] = [scale.width, this.height].map((px) => Math.round(px * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "600 11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    pen.fillStyle = colour("grid");
    for (const { time } of marks) pen.fillRect(Math.round(scale.x(time)), 0, 1, this.height);
    this.paint(pen, scale, marks, pins);
    pen.fillStyle = colour("ink");
    for (const { time } of pins) pen.fillRect(Math.round(scale.x(time)), this.pinTop, 1, this.height);
  }

  paint(_pen, _scale, _marks, _pins) {}
}

/** Left and right edges on the canvas, cut to a little more than is in view. */
export function edges(scale, first, last) {
  return [first, last].map((time) => Math.min(Math.max(scale.x(time), -20), scale.width + 20));
}

/** Stripes stand for "not known". */
export function hatch(pen, left, right, top, height, name) {
  if (right - left < 2) return;
  pen.save();
  pen.beginPath();
  pen.rect(left, top, right - left, height);
  pen.clip();
  pen.beginPath();
  for (let x = Math.floor((left - height) / 6) * 6; x < right; x += 6) {
    pen.moveTo(x, top + height);
    pen.lineTo(x + height, top);
  }
  pen.strokeStyle = colour(name);
  pen.stroke();
  pen.restore();
}
