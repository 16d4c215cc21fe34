"use strict";

const SPAN = 30; // Seconds in the timeline.
const GAP = 0.5; // A longer step between frames is drawn as a gap.
const PICTURE_PERIOD = 66; // Milliseconds.

const byId = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const token = new URLSearchParams(location.search).get("token");
const state = { source: null, stream: null, frames: [], heardAt: 0, face: null, isUp: false, bars: new Map() };

// Text from the server is only ever appended as text.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function address(path, query = {}) {
  return `${path}?${new URLSearchParams(token ? { ...query, token } : query)}`;
}

// Buttons are replaced only when they change, so that a click is never lost.
function showChoices(list, choices) {
  const key = JSON.stringify(choices);
  if (list.dataset.key === key) return;
  list.dataset.key = key;
  list.replaceChildren(...choices.map(({ text, className = "", isChosen, choose }) => {
    const button = element("button", className, text);
    button.setAttribute("aria-pressed", isChosen);
    button.onclick = choose;
    return button;
  }));
}

function watchSource(source) {
  state.stream?.close();
  Object.assign(state, { source, frames: [], face: null });
  byId("picture").width = 0;
  byId("answer").value = "";
  state.stream = new EventSource(address("events", { source, types: "frame" }));
  state.stream.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    // The program was started again.
    if (frame.time < state.frames.at(-1)?.time) state.frames = [];
    state.frames.push(frame);
    while (state.frames[0].time < frame.time - SPAN) state.frames.shift();
    state.heardAt = performance.now();
  };
}

function addBar([au, name]) {
  const fill = element("div", "fill"), value = element("span", "value");
  const row = element("div", "bar", element("b", "", au), element("span", "", name ?? ""), element("div", "track", fill), value);
  row.id = au;
  byId("bars").append(row);
  state.bars.set(au, { row, fill, value });
}

function showStatus({ sources, aus, alerts, log }) {
  aus.filter(([au]) => !state.bars.has(au)).forEach(addBar);
  const source = sources.find(({ name }) => name === state.source) ?? sources[0];
  if (source.name !== state.source) watchSource(source.name);
  state.isUp = source.up;
  showChoices(byId("sources"), sources.map(({ name, up }) => (
    { text: name, className: up ? "" : "down", isChosen: name === state.source, choose: () => watchSource(name) }
  )));
  byId("dropped").textContent = source.dropped;
  byId("gaps").textContent = source.gaps;
  byId("trouble").textContent = source.up ? "" : `No frames from ${source.label}`;
  const texts = alerts.map(({ text }) => text);
  // A screen reader speaks this region each time that it is replaced.
  if (byId("alerts").textContent !== texts.join("")) byId("alerts").replaceChildren(...texts.map((text) => element("p", "", text)));
  byId("log").replaceChildren(...log.map(([time, text]) => element("li", "", element("time", "", new Date(time).toLocaleTimeString()), text)));
}

async function pollStatus() {
  for (;; await pause(500)) {
    try {
      showStatus(await (await fetch(address("status"))).json());
    } catch {
      state.isUp = false;
      byId("trouble").textContent = "facstream does not answer";
    }
  }
}

async function pollPictures() {
  const canvas = byId("picture");
  for (;;) {
    const period = pause(PICTURE_PERIOD);
    if (!byId("show").checked) {
      canvas.width = 0;
    } else if (state.isUp && !document.hidden) {
      try {
        const picture = await createImageBitmap(await (await fetch(address(`picture/${state.source}`))).blob());
        Object.assign(canvas, { width: picture.width, height: picture.height });
        canvas.getContext("2d").drawImage(picture, 0, 0);
        picture.close();
      } catch {
        // The status says why there is no picture.
      }
    }
    await period;
  }
}

function showFrame() {
  const recent = state.isUp ? state.frames.slice(-30) : [];
  const last = recent.at(-1), faces = last?.faces ?? [];
  const face = faces.find(({ face }) => face === state.face) ?? faces[0];
  state.face = face?.face ?? state.face;
  showChoices(byId("faces"), faces.map(({ face }) => (
    { text: `face ${face}`, isChosen: face === state.face, choose: () => (state.face = face) }
  )));
  const delays = recent.map((frame) => frame.latency_ms).sort((one, other) => one - other);
  byId("rate").textContent = recent.length > 1 ? `${((recent.length - 1) / (last.time - recent[0].time)).toFixed(0)} fps` : "–";
  byId("delay").textContent = last ? `${delays[delays.length >> 1].toFixed(1)} ms` : "–";
  byId("expression").textContent = !last ? "–" : !face ? "no face" : face.aus ? face.expression : `unreliable: ${face.reason}`;
  byId("pose").textContent = face ? ["yaw", "pitch", "roll"].map((angle) => `${angle} ${Math.round(face[angle])}°`).join(" · ") : "";
  for (const [au, { row, fill, value }] of state.bars) {
    const reading = face?.aus?.[au];
    row.classList.toggle("present", reading?.c === 1);
    fill.style.width = `${20 * (reading?.r ?? 0)}%`;
    value.textContent = reading?.r.toFixed(1) ?? "–";
  }
}

function drawTimeline() {
  const canvas = byId("timeline"), { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
  const [faint, line, on, off] = ["faint", "line", "on", "off"].map((name) => style.getPropertyValue(`--${name}`));
  const left = 42, bottom = height - 16, lane = bottom / state.bars.size, aus = [...state.bars.keys()];
  const now = (state.frames.at(-1)?.time ?? 0) + (performance.now() - state.heardAt) / 1000;
  const place = (time) => Math.max(left, Math.round(width - ((now - time) / SPAN) * (width - left)));
  const box = (colour, ...bounds) => {
    pen.fillStyle = colour;
    pen.fillRect(...bounds);
  };
  pen.scale(devicePixelRatio, devicePixelRatio);
  // Only time in which the face was measured gets a ground: missing is not neutral.
  state.frames.forEach(({ time, faces }, index) => {
    const readings = faces.find(({ face }) => face === state.face)?.aus;
    const step = (state.frames[index + 1]?.time ?? now) - time;
    const x = place(time), length = step < GAP ? place(time + step) - x : 1;
    if (!readings || length === 0) return;
    box("#1e2533", x, 0, length, bottom);
    aus.forEach((au, row) => {
      const tall = (lane - 2) * Math.sqrt(readings[au].r / 5);
      box(readings[au].c ? on : off, x, (row + 1) * lane - tall, length, tall);
    });
  });
  aus.forEach((_, row) => box(line, left, (row + 1) * lane, width, 1));
  Object.assign(pen, { fillStyle: faint, font: "11px system-ui, sans-serif" });
  aus.forEach((au, row) => pen.fillText(au, 0, (row + 1) * lane - 3));
  pen.textAlign = "right";
  for (let ago = 0; ago < SPAN; ago += 5) pen.fillText(ago ? `−${ago} s` : "now", place(now - ago), height - 2);
}

byId("neutral").onclick = async ({ target: button }) => {
  button.disabled = true;
  byId("answer").value = "Relax your face…";
  try {
    const response = await fetch(address(`neutral/${state.source}`), { method: "POST" });
    byId("answer").value = response.ok ? "Neutral is set" : `Not set: ${await response.text()}`;
  } catch {
    byId("answer").value = "Not set: facstream does not answer";
  }
  button.disabled = false;
};

setInterval(() => {
  if (document.hidden) return;
  showFrame();
  drawTimeline();
}, PICTURE_PERIOD);
pollStatus();
pollPictures();
