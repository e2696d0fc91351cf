// Draws the game. Positions are world units, with y up.

const element = id => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const {colours, frames} = data;
const arrays = {};
const NEUTRAL = 3;
const WHOLE_COLUMNS = ["id", "target", "look", "alliance", "selected", "firing"];
const LONGEST_STRIDE = 4;  // A unit that is further on in the next frame has jumped, not walked.

async function unpack({type, shape, gzip}) {
  const packed = Uint8Array.from(atob(gzip), letter => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const Values = {"u1": Uint8Array, "<i2": Int16Array, "<f4": Float32Array}[type];
  const values = new Values(await new Response(stream).arrayBuffer());
  const size = values.length / shape[0];
  return {shape, values, row: index => values.subarray(index * size, (index + 1) * size)};
}

function unitsOf(step) {
  const units = new Map(), columns = data.columns.map((_, index) => arrays.units.row(index));
  for (let row = step ? frames[step - 1].unitsEnd : 0; row < frames[step].unitsEnd; row++) {
    const unit = Object.fromEntries(data.columns.map(
      (name, index) => [name, columns[index][row] / (WHOLE_COLUMNS.includes(name) ? 1 : 100)]));
    units.set(unit.id, unit);
  }
  return units;
}

function unitsAt(time) {
  const step = Math.floor(time), share = time - step, units = unitsOf(step);
  for (const [id, next] of share ? unitsOf(step + 1) : []) {
    const unit = units.get(id);
    if (unit && Math.hypot(next.x - unit.x, next.y - unit.y) < LONGEST_STRIDE) {
      unit.x += share * (next.x - unit.x);
      unit.y += share * (next.y - unit.y);
    }
  }
  return units;
}

function sharpContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  return canvas.getContext("2d");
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

function drawGround(pen, step) {
  const [left, right, bottom, top] = data.area, [, height, width] = arrays.sight.shape;
  pen.fillStyle = colours.ground;
  pen.fillRect(left, bottom, right - left, top - bottom);
  for (let x = Math.ceil(left / 2) * 2; x < right; x += 2) stroke(pen, colours.grid, .03, [x, bottom], [x, top]);
  for (let y = Math.ceil(bottom / 2) * 2; y < top; y += 2) stroke(pen, colours.grid, .03, [left, y], [right, y]);
  const fog = sight => [14, 18, 24, 255 * (data.fog[sight] ?? 0)];
  pen.drawImage(imageOf(arrays.sight.row(step), width, height, fog), 0, 0);
  if (data.layers.minimap.length) {
    const [x, farX, y, farY] = frames[step].screenArea;
    Object.assign(pen, {strokeStyle: colours.order, lineWidth: .06}).strokeRect(x, y, farX - x, farY - y);
  }
}

function drawHeat(pen, step) {
  const [left, right, bottom, top] = frames[step].heatArea, [, height, width] = arrays.heat.shape;
  const glow = heat => [255, 110 + heat / 3, 40, .65 * heat];
  pen.imageSmoothingEnabled = false;
  pen.save();
  pen.transform(1, 0, 0, -1, left, top);
  pen.drawImage(imageOf(arrays.heat.row(step), width, height, glow), 0, 0, right - left, top - bottom);
  pen.restore();
}

function drawOrders(pen, units) {
  for (const unit of units.values()) {
    const target = units.get(unit.target), start = [unit.x, unit.y];
    if (target && unit.firing) stroke(pen, colours.shot + "aa", .05, start, [target.x, target.y]);
    else if (target) stroke(pen, colours.order + "66", .04, start, [target.x, target.y]);
    else if (unit.goal_x) stroke(pen, colours.order, .05, start, [unit.goal_x, unit.goal_y]);
  }
}

function outline(pen, shape, x, y, radius) {
  const half = .88 * radius, gem = .8 * radius;
  pen.beginPath();
  if (shape == "block") pen.roundRect(x - half, y - half, 2 * half, 2 * half, radius / 4);
  else if (shape == "slab") pen.roundRect(x - half, y - half / 2, 2 * half, half, radius / 4);
  else if (shape == "gem") [[0, 1], [.8, 0], [0, -1], [-.8, 0]].forEach(([a, b]) => pen.lineTo(x + a * gem, y + b * gem));
  else pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.closePath();
}

function drawUnit(pen, {x, y, radius, facing, health, built, selected, alliance, look}) {
  const {colour, shape} = data.looks[look];
  outline(pen, shape, x, y, radius);
  pen.fillStyle = colour + (shape == "ring" ? "22" : built < 1 ? "55" : "");
  pen.fill();
  pen.strokeStyle = selected ? colours.selected : shape == "ring" ? colour : colours.page;
  pen.lineWidth = selected || shape == "ring" ? .09 : .04;
  pen.stroke();
  if (alliance == NEUTRAL) return;
  if (shape == "disc") stroke(pen, colours.page, .09, [x, y], [x + radius * Math.cos(facing), y + radius * Math.sin(facing)]);
  const share = built < 1 ? built : health, above = y + radius + .14;
  if (share < 1) {
    stroke(pen, colours.page, .13, [x - radius, above], [x + radius, above]);
    const colour = built < 1 ? colours.faint : share > .4 ? colours.health : colours.wounded;
    stroke(pen, colour, .13, [x - radius, above], [x + (2 * share - 1) * radius, above]);
  }
}

function drawClicks(pen, clicks, age, size) {
  Object.assign(pen, {strokeStyle: colours.click, lineWidth: .07 * size});
  if (clicks.length == 2) {
    const [[x, y], [farX, farY]] = clicks;
    return pen.strokeRect(x, y, farX - x, farY - y);
  }
  for (const [x, y] of clicks) {
    const ring = (.62 - .25 * age) * size;
    outline(pen, "disc", x, y, ring);
    pen.stroke();
    for (const [a, b] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      stroke(pen, colours.click, .07 * size, [x + .6 * a * ring, y + .6 * b * ring], [x + 1.4 * a * ring, y + 1.4 * b * ring]);
    }
  }
}

function drawField(time) {
  const canvas = element("field"), pen = sharpContext(canvas), step = Math.floor(time);
  const [left, right, bottom, top] = data.area, units = unitsAt(time);
  const scale = Math.min(canvas.width / (right - left), canvas.height / (top - bottom));
  pen.setTransform(scale, 0, 0, -scale, (canvas.width - scale * (left + right)) / 2, (canvas.height + scale * (bottom + top)) / 2);
  pen.roundRect(left, bottom, right - left, top - bottom, .3);
  pen.clip();
  drawGround(pen, step);
  drawOrders(pen, units);
  const [large, small] = [true, false].map(wanted => [...units.values()].filter(unit => unit.radius > 1 == wanted));
  large.sort((a, b) => b.alliance - a.alliance).forEach(unit => drawUnit(pen, unit));
  if (element("heat").checked && step < arrays.heat?.shape[0]) drawHeat(pen, step);
  small.forEach(unit => drawUnit(pen, unit));
  drawClicks(pen, frames[step].clicks, time - step, (right - left) / 22);
}
