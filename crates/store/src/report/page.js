// Builds the page from the run, and ties the pointer, the view and the video together.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const [video, axis] = [byId("video"), byId("axis")];
const view = { from: 0, to: Math.max(run.length, 1) };
const SHORTEST_VIEW = 300;
let now = 0;
let isRedrawDue = false;

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function bytes(base64) {
  const text = atob(base64);
  const array = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) array[index] = text.charCodeAt(index);
  return array;
}

const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const clockAt = (time) => clock(time / 1000 + run.clockStart, 2);
const nameOf = (person) => person.name || (person.face === null ? "Whole picture" : `Face ${person.face}`);

function eventAt(lane, time) {
  const event = lane.events[search(lane.events.length, (index) => lane.events[index][1] > time)];
  return event?.[0] <= time ? event : undefined;
}

function draw() {
  isRedrawDue = false;
  drawAxis(axis, view, run);
  for (const person of run.people) if (person.isInSight) drawPerson(person, view, run);
  showNow();
}

function redraw() {
  if (!isRedrawDue) requestAnimationFrame(draw);
  isRedrawDue = true;
}

function show(from, length) {
  length = Math.min(Math.max(length, SHORTEST_VIEW), Math.max(run.length, 1));
  view.from = Math.max(0, Math.min(from, run.length - length));
  view.to = view.from + length;
  redraw();
}

function zoom(factor, around = now >= view.from && now <= view.to ? now : (view.from + view.to) / 2) {
  factor = Math.max(factor, SHORTEST_VIEW / (view.to - view.from));
  show(around - (around - view.from) * factor, (view.to - view.from) * factor);
}

function showNow() {
  const share = (now - view.from) / (view.to - view.from);
  const left = axis.getBoundingClientRect().left - byId("timeline").getBoundingClientRect().left;
  byId("playhead").hidden = share < 0 || share > 1 || !run.people.length;
  byId("playhead").style.left = `${left + GUTTER + share * (axis.clientWidth - GUTTER)}px`;
  const active = run.people.flatMap((person) => {
    const labels = person.lanes.filter((lane) => eventAt(lane, now)).map((lane) => lane.label);
    return labels.length ? [`${nameOf(person)}: ${labels.join(" + ")}`] : [];
  });
  byId("now").textContent = [clockAt(now), ...active].join(" · ");
}

function followVideo() {
  now = (video.currentTime - run.playerStart) * 1000;
  if (!video.paused && (now < view.from || now > view.to)) show(now, view.to - view.from);
  showNow();
  if (!video.paused) requestAnimationFrame(followVideo);
}

function chooseLanes() {
  for (const person of run.people) {
    const showsIdle = (lane) => lane.kind !== "expression" && !byId("active-only").checked;
    person.shown = person.lanes.filter((lane) => lane.events.length || showsIdle(lane));
    person.canvas.style.height = `${totalHeight(person.shown)}px`;
  }
  redraw();
}

function showTip(pointer, person, time) {
  let top = 0;
  const lane = person?.shown.find((lane) => (top += heightOf(lane)) > pointer.offsetY);
  const tip = byId("tip");
  tip.hidden = !lane || pointer.offsetX < GUTTER;
  if (tip.hidden) return;
  const event = eventAt(lane, time);
  const frame = search(person.times.length / 2, (index) => person.times[2 * index + 1] > time);
  const value = lane.trace && person.times[2 * frame] <= time ? `intensity ${(lane.trace[frame] / run.steps).toFixed(1)}` : "";
  const about = event ? `event ${clockAt(event[0])} to ${clockAt(event[1])}, peak ${(event[2] / 100).toFixed(2)}` : "";
  tip.textContent = [lane.label, clockAt(time), value, about].filter(Boolean).join(" · ");
  tip.style.left = `${Math.max(0, Math.min(pointer.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${pointer.clientY + 16}px`;
}

function listen(canvas, person) {
  const perPixel = () => (view.to - view.from) / (canvas.clientWidth - GUTTER);
  const timeAt = (pointer) => view.from + Math.max(0, pointer.offsetX - GUTTER) * perPixel();
  let drag;
  canvas.onpointerdown = (pointer) => {
    drag = { x: pointer.clientX, from: view.from };
    canvas.setPointerCapture(pointer.pointerId);
  };
  canvas.onpointermove = (pointer) => {
    if (drag && Math.abs(pointer.clientX - drag.x) > 4) drag.hasMoved = true;
    if (drag?.hasMoved) show(drag.from - (pointer.clientX - drag.x) * perPixel(), view.to - view.from);
    showTip(pointer, person, timeAt(pointer));
  };
  canvas.onpointerup = (pointer) => {
    if (drag && !drag.hasMoved && pointer.offsetX >= GUTTER) {
      now = timeAt(pointer);
      video.currentTime = run.playerStart + now / 1000;
      showNow();
    }
  };
  canvas.onlostpointercapture = () => (drag = undefined);
  canvas.onpointerleave = () => (byId("tip").hidden = true);
  canvas.onwheel = (wheel) => {
    if (wheel.ctrlKey || wheel.metaKey) zoom(Math.exp(wheel.deltaY / 300), timeAt(wheel));
    else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) show(view.from + wheel.deltaX * perPixel(), view.to - view.from);
    else return;
    wheel.preventDefault();
  };
}

function addSummary(person) {
  add(byId("summary"), "h2", nameOf(person));
  const lanes = person.lanes.filter((lane) => lane.events.length);
  if (!lanes.length) return add(byId("summary"), "p", "No events.");
  const table = add(byId("summary"), "table");
  const head = add(table, "tr");
  for (const name of ["", "Events", "Per minute", "Mean length", "Share of time", "Mean intensity"]) add(head, "th", name);
  for (const lane of lanes) {
    const { events, rate_per_minute, mean_duration, time_share, mean_intensity } = lane.figures;
    const row = add(table, "tr");
    add(row, "td", lane.label).style.color = colourOf(lane);
    const cells = [events, rate_per_minute?.toFixed(1), `${mean_duration.toFixed(2)} s`, `${(100 * time_share).toFixed(1)}%`, mean_intensity?.toFixed(2)];
    for (const cell of cells) add(row, "td", cell ?? "–");
  }
}

function addPerson(person) {
  person.times = new Uint32Array(bytes(person.times).buffer);
  for (const lane of person.lanes) lane.trace &&= bytes(lane.trace);
  const heading = add(byId("people"), "h2", nameOf(person));
  if (person.face !== null) add(heading, "small", `usable for ${clock(person.lanes[0].figures.usable_time, 1)}`);
  person.canvas = add(byId("people"), "canvas");
  listen(person.canvas, person);
  // A crowd has many people, so only those near the window are drawn.
  const observe = (changes) => {
    person.isInSight = changes.at(-1).isIntersecting;
    redraw();
  };
  new IntersectionObserver(observe, { rootMargin: "2000px" }).observe(person.canvas);
  addSummary(person);
}

function linkVideo() {
  const links = [...(run.video ?? [])];
  video.onerror = () => {
    if (links.length) video.src = links.shift();
    else [video.hidden, byId("no-video").hidden] = [true, false];
  };
  video.onerror();
  video.onplay = video.onseeked = followVideo;
  video.onloadedmetadata = () => (video.currentTime = run.playerStart + now / 1000);
  byId("choose").onchange = ({ target }) => {
    video.src = URL.createObjectURL(target.files[0]);
    [video.hidden, byId("no-video").hidden] = [false, true];
  };
}

document.title = byId("title").textContent = run.title;
byId("version").textContent = `facstream ${run.version}`;
byId("facts").textContent = [
  `${clock(run.length / 1000, 1)} long`,
  counted(run.frames, "frame", "frames"),
  counted(run.people.filter((person) => person.face !== null).length, "person", "people"),
  `a usable face in ${(100 * run.usableShare).toFixed(0)}% of frames`,
  counted(run.people.flatMap((person) => person.lanes).reduce((sum, lane) => sum + lane.events.length, 0), "event", "events"),
].join(" · ");
run.people.forEach(addPerson);
if (!run.people.length) {
  add(byId("people"), "p", "No face was found.");
  byId("summary").hidden = true;
}
listen(axis);
linkVideo();
chooseLanes();
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-all").onclick = () => show(0, run.length);
byId("active-only").onchange = chooseLanes;
onresize = redraw;
