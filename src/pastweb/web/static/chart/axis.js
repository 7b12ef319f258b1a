// The dates along the top, with a flag for each capture that is open.

import { colour } from "../theme.js";
import { Track } from "./track.js";

const FLAG_HEIGHT = 16;

export class Axis extends Track {
  constructor() {
    super(".axis");
  }

  paint(pen, scale, marks, pins) {
    for (const { time, label, isYear } of marks) {
      pen.fillStyle = colour(isYear ? "ink" : "muted");
      const fits = time >= scale.start && scale.x(time) + 5 + pen.measureText(label).width <= scale.width;
      if (fits) pen.fillText(label, scale.x(time) + 5, 9);
    }
    this.pinTop = this.height - FLAG_HEIGHT;
    pins.forEach(({ time, name }, index) => {
      const [x, width] = [Math.round(scale.x(time)), pen.measureText(name).width + 10];
      const pointsLeft = (pins.length === 2 && index === 0 && x > width) || x + width > scale.width;
      const left = pointsLeft ? x - width + 1 : x;
      pen.fillStyle = colour("ink");
      pen.fillRect(left, this.pinTop, width, FLAG_HEIGHT);
      pen.fillStyle = colour("card");
      pen.fillText(name, left + 5, this.pinTop + FLAG_HEIGHT / 2 + 0.5);
    });
  }

  hit(x, scale) {
    const mark = scale.marks().findLast(({ time }) => time <= scale.time(x));
    return mark && { period: [mark.time, mark.end], lines: [mark.label, "Click to zoom in"] };
  }
}
