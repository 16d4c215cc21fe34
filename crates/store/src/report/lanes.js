// Draws the axis and the lanes. Times are milliseconds from the first analysed frame, and a view
// is the {from, to} that is shown. The work per lane is one pass over the frames in view.

const GUTTER = 190;
const INK = "#1c2430";
const FAINT = "#5d6877";
const FONT = "system-ui, sans-serif";

function colourOf(lane) {
  if (lane.kind === "rule") return "#8e4fb5";
  if (lane.kind === "expression") return "#00916a";
  const number = Number(lane.label.slice(2));
  return number <= 7 || number >= 41 ? "#0072b2" : "#d55e00";
}

function heightOf(lane) {
  return lane.trace ? 30 : 22;
}

/** The first index below `length` for which `isPast` holds, or `length`. */
function search(length, isPast) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function clock(seconds, places) {
  const [whole, fraction] = Math.abs(seconds).toFixed(places).split(".");
  const two = (number) => String(number % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  const start = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`;
  return `${seconds < 0 ? "−" : ""}${start}:${two(whole)}${fraction ? `.${fraction}` : ""}`;
}

/** Clears a canvas, and returns its pen, the plot's width and the map from time to the plot's x. */
function prepare(canvas, height, view) {
  const [ratio, whole] = [devicePixelRatio, canvas.clientWidth];
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [whole * ratio, height * ratio];
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.translate(GUTTER, 0);
  pen.textBaseline = "middle";
  const width = Math.max(1, whole - GUTTER);
  const scale = width / (view.to - view.from);
  return { pen, width, x: (time) => Math.min(width, Math.max(0, (time - view.from) * scale)) };
}

/** The round clock times in view, each with its label. */
function ticks(view, width, clockStart) {
  const least = ((view.to - view.from) / 1000 / width) * 80;
  const steps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
  const step = steps.find((step) => step >= least) ?? Math.ceil(least / 3600) * 3600;
  const found = [];
  for (let n = Math.ceil((view.from / 1000 + clockStart) / step); n * step <= view.to / 1000 + clockStart; n++) {
    found.push([(n * step - clockStart) * 1000, clock(n * step, step < 0.1 ? 2 : step < 1 ? 1 : 0)]);
  }
  return found;
}

function drawAxis(canvas, view, run) {
  const top = run.spans.length ? 20 : 0;
  const { pen, width, x } = prepare(canvas, top + 24, view);
  pen.font = `12px ${FONT}`;
  for (const span of run.spans) {
    const [from, to] = [span.start, span.end].map((edge) => x((edge - run.clockStart) * 1000));
    if (to <= from) continue;
    pen.fillStyle = "#e6ebf2";
    pen.fillRect(from, 0, Math.max(1, to - from - 1), 18);
    pen.fillStyle = INK;
    if (pen.measureText(span.name).width < to - from - 8) pen.fillText(span.name, from + 4, 10);
  }
  pen.fillStyle = FAINT;
  pen.fillRect(0, top + 23, width, 1);
  for (const [time, label] of ticks(view, width, run.clockStart)) {
    const size = pen.measureText(label).width;
    pen.fillRect(Math.min(Math.round(x(time)), width - 1), top + 18, 1, 5);
    pen.fillText(label, Math.min(x(time) - size / 2, width - size), top + 9);
  }
}

/** For each pixel column, the first frame in it and the one after its last; equal in a gap. */
function framesByColumn(times, view, width) {
  const perColumn = (view.to - view.from) / width;
  return Array.from({ length: width }, (_, column) => [
    search(times.length / 2, (frame) => times[2 * frame + 1] > view.from + column * perColumn),
    search(times.length / 2, (frame) => times[2 * frame] >= view.from + (column + 1) * perColumn),
  ]);
}

function drawGaps({ pen, width }, columns, height) {
  pen.save();
  pen.beginPath();
  columns.forEach(([first, end], column) => first >= end && pen.rect(column, 0, 1, height));
  pen.clip();
  pen.strokeStyle = "#d3d8df";
  pen.beginPath();
  for (let start = 0; start < width + height; start += 7) {
    pen.moveTo(start, 0);
    pen.lineTo(start - height, height);
  }
  pen.stroke();
  pen.restore();
}

function drawLane({ pen, width, x }, lane, top, columns, view, steps) {
  const [height, colour] = [heightOf(lane), colourOf(lane)];
  const isActive = new Uint8Array(width + 1);
  const first = search(lane.events.length, (index) => lane.events[index][1] > view.from);
  for (let index = first; lane.events[index]?.[0] < view.to; index++) {
    const [from, to] = [Math.floor(x(lane.events[index][0])), Math.round(x(lane.events[index][1]))];
    isActive.fill(1, from, Math.max(to, from + 1));
  }
  const [tint, active, idle] = [new Path2D(), new Path2D(), new Path2D()];
  columns.forEach(([first, end], column) => {
    if (isActive[column]) (lane.trace ? tint : active).rect(column, top + 3, 1, height - (lane.trace ? 4 : 7));
    if (!lane.trace || first >= end) return;
    // The highest value, so that a blink stays in sight in an hour's view.
    let highest = 0;
    for (let frame = first; frame < end; frame++) if (lane.trace[frame] > highest) highest = lane.trace[frame];
    const size = (highest / steps / 5) * (height - 4);
    (isActive[column] ? active : idle).rect(column, top + height - 1 - size, 1, size);
  });
  for (const [path, style] of [[tint, `${colour}26`], [active, colour], [idle, "#c3cad4"]]) {
    pen.fillStyle = style;
    pen.fill(path);
  }
  pen.fillStyle = "#e6e9ee";
  pen.fillRect(-GUTTER, top + height - 1, width + GUTTER, 1);
  pen.font = `600 13px ${FONT}`;
  pen.fillStyle = lane.events.length ? colour : FAINT;
  pen.fillText(lane.label, -GUTTER, top + height / 2, GUTTER - 10);
  if (lane.kind !== "au") return;
  pen.font = `12px ${FONT}`;
  pen.fillStyle = FAINT;
  pen.fillText(lane.description, 48 - GUTTER, top + height / 2, GUTTER - 58);
}

function totalHeight(lanes) {
  return lanes.reduce((sum, lane) => sum + heightOf(lane), 0);
}

function drawPerson(person, view, run) {
  const height = totalHeight(person.shown);
  const plot = prepare(person.canvas, height, view);
  const columns = framesByColumn(person.times, view, plot.width);
  plot.pen.fillStyle = "#eef0f3";
  for (const [time] of ticks(view, plot.width, run.clockStart)) plot.pen.fillRect(Math.round(plot.x(time)), 0, 1, height);
  if (person.face !== null) drawGaps(plot, columns, height);
  let top = 0;
  for (const lane of person.shown) {
    drawLane(plot, lane, top, columns, view, run.steps);
    top += heightOf(lane);
  }
}
