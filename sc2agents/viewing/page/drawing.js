// The episode on show, and the shapes that the field and the legend share.

const element = id => document.getElementById(id);
const {style, episodes, first} = JSON.parse(document.querySelector("script.shared").textContent);
const {colours} = style;
let data, frames, last, arrays;  // `last` is the last step, and `arrays` has `data.arrays` unpacked.

async function unpack({type, shape, gzip}) {
  const packed = Uint8Array.from(atob(gzip), letter => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const Values = {"u1": Uint8Array, "<i2": Int16Array, "<i4": Int32Array, "<f4": Float32Array}[type];
  const values = new Values(await new Response(stream).arrayBuffer());
  const size = values.length / shape[0];
  return {shape, values, row: index => values.subarray(index * size, (index + 1) * size)};
}

async function readEpisode(index) {
  const episode = JSON.parse(document.querySelectorAll("script.episode")[index].textContent);
  const unpacked = Object.entries(episode.arrays).map(async ([name, packed]) => [name, await unpack(packed)]);
  return [episode, Object.fromEntries(await Promise.all(unpacked))];
}

// Names go in as text, never as markup.
function add(parent, tag, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent}));
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = share => `${Math.round(100 * share)}%`;
const capitalised = words => words.charAt(0).toUpperCase() + words.slice(1);

function clock(loop) {
  const seconds = Math.floor(loop / 16);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

// Clears the canvas. The pen then counts in CSS pixels.
function sharpPen(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

function imageOf(values, width, height, colourOf, canvas = document.createElement("canvas")) {
  const image = new ImageData(width, height);
  values.forEach((value, pixel) => image.data.set(colourOf(value), 4 * pixel));
  Object.assign(canvas, {width, height}).getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function stroke(pen, colour, width, ...points) {
  Object.assign(pen, {strokeStyle: colour, lineWidth: width}).beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  pen.stroke();
}

function fillBox(pen, colour, ...box) {
  Object.assign(pen, {fillStyle: colour}).fillRect(...box);
}

function strokeBox(pen, colour, width, ...box) {
  Object.assign(pen, {strokeStyle: colour, lineWidth: width}).strokeRect(...box);
}

function outline(pen, shape, x, y, radius) {
  const [wide, high] = style.shapes[shape].map(share => share * radius);
  pen.beginPath();
  if (shape == "gem") [[0, 1], [1, 0], [0, -1], [-1, 0]].forEach(([a, b]) => pen.lineTo(x + a * wide, y + b * high));
  else pen.roundRect(x - wide, y - high, 2 * wide, 2 * high, wide == radius ? radius : radius / 5);
  pen.closePath();
}

// Only the lowest `share` of it is bright, as of a vessel that drains.
function drawBody(pen, {shape, colour}, x, y, radius, share, edge, selected) {
  outline(pen, shape, x, y, radius);
  Object.assign(pen, {fillStyle: colour + (shape == "ring" ? "22" : "")}).fill();
  if (share < 1) {
    const high = style.shapes[shape][1] * radius;
    pen.save();
    pen.clip();
    fillBox(pen, `rgb(0 0 0 / ${1 - style.drained})`, x - radius, y - high, 2 * radius, 2 * high * (1 - share));
    pen.restore();
  }
  pen.strokeStyle = selected ? colours.selected : shape == "ring" ? colour : colours.page;
  pen.lineWidth = selected || shape == "ring" ? edge : edge / 2;
  pen.stroke();
}

// Framed in black, so that it stands out from whatever is under it.
function drawGauge(pen, colour, share, x, y, width, height) {
  const frame = height / 5;
  fillBox(pen, colours.gauge, x - frame, y, width + 2 * frame, height);
  fillBox(pen, colour, x, y + frame, Math.max(share * width, frame), height - 2 * frame);
}

function drawArrow(pen, colour, width, [x, y], [endX, endY], isDashed) {
  const angle = Math.atan2(endY - y, endX - x), size = 3 + 2 * width;
  const barb = turn => [endX - size * Math.cos(angle + turn), endY - size * Math.sin(angle + turn)];
  pen.setLineDash(isDashed ? [4, 3] : []);
  stroke(pen, colour, width, [x, y], [endX, endY]);
  pen.setLineDash([]);
  stroke(pen, colour, width, barb(.45), [endX, endY], barb(-.45));
}

function drawCross(pen, colour, x, y, arm) {
  for (const slope of [1, -1]) stroke(pen, colour, 2, [x - arm, y - slope * arm], [x + arm, y + slope * arm]);
}

function drawCrosshair(pen, x, y, arm, width) {
  for (const [a, b] of [[arm, 0], [-arm, 0], [0, arm], [0, -arm]]) {
    stroke(pen, colours.click, width, [x + .45 * a, y + .45 * b], [x + a, y + b]);
  }
  outline(pen, "disc", x, y, .7 * arm);
  pen.stroke();
}
