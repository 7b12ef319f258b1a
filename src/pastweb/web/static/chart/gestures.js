// Pointer, wheel and keyboard on the chart.

const DRAG_PX = 6;
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -50, PageDown: 50, Home: -Infinity, End: Infinity };

/** Hover describes, a click picks, and a drag zooms to the stretch that it crosses. */
export function listenToPointer(chart, track) {
  const { canvas } = track;
  const { scale } = chart;
  const xOf = (event) =>
    Math.min(Math.max(event.clientX - canvas.getBoundingClientRect().left, 0), scale.width);
  let downAt = null;
  const isDrag = (event) => downAt !== null && Math.abs(xOf(event) - downAt) > DRAG_PX;
  const stop = () => {
    downAt = null;
    chart.brush(null);
    chart.tell(null);
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    downAt = xOf(event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const hit = isDrag(event) ? null : track.hit(xOf(event), scale);
    chart.brush(isDrag(event) ? [downAt, xOf(event)] : null);
    chart.tell(hit && { x: xOf(event), ...hit }, track);
    canvas.classList.toggle("is-over", Boolean(hit?.address || hit?.period));
  });
  canvas.addEventListener("pointerup", (event) => {
    if (isDrag(event))
      chart.move(() => scale.show(...[downAt, xOf(event)].map((x) => scale.time(x)).sort((a, b) => a - b)));
    else if (downAt !== null) chart.choose(track.hit(xOf(event), scale), event.shiftKey);
    stop();
  });
  canvas.addEventListener("pointerleave", stop);
  canvas.addEventListener("pointercancel", stop);
  // A plain wheel is left to scroll the page. A pinch on a touchpad arrives as Ctrl and the wheel.
  const onWheel = (event) => {
    const isZoom = event.ctrlKey || event.metaKey;
    if (!isZoom && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    const factor = Math.exp(Math.min(Math.max(event.deltaY, -30), 30) / 100);
    chart.move(() =>
      isZoom
        ? scale.zoom(factor, scale.time(xOf(event)))
        : scale.pan((event.deltaX / scale.width) * scale.span),
    );
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

export function listenToKeys(chart, lane) {
  const { scale } = chart;
  lane.canvas.addEventListener("blur", () => chart.tell(null));
  lane.canvas.addEventListener("keydown", (event) => {
    if (!(event.key in KEY_STEPS || event.key === "Enter") || event.altKey || !lane.lane.captures.length)
      return;
    event.preventDefault();
    const capture = lane.step(chart.cursor, KEY_STEPS[event.key] ?? 0, scale);
    chart.cursor = capture;
    chart.reveal(capture.time);
    if (event.key === "Enter") chart.choose(capture, event.shiftKey);
    else chart.tell(lane.describe(capture, scale), lane);
  });
}

/** Pressing or dragging on the overview centres the view there. */
export function listenToOverview(chart, overview) {
  const { scale } = chart;
  const centre = (event) => {
    if (event.buttons !== 1) return;
    overview.setPointerCapture(event.pointerId);
    const { left, width } = overview.getBoundingClientRect();
    const [first, last] = scale.whole;
    const time = first + ((event.clientX - left) / width) * (last - first);
    chart.move(() => scale.pan(time - scale.start - scale.span / 2));
  };
  overview.addEventListener("pointerdown", centre);
  overview.addEventListener(
    "pointermove",
    (event) => overview.hasPointerCapture(event.pointerId) && centre(event),
  );
}
