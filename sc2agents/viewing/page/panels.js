// Everything around the field. Names go in as text, never as markup.

const SIDES = {1: [88, 166, 255], 3: [86, 212, 232], 4: [255, 123, 114]};
const VALUE_COLOUR = "#ffab4d";
const layers = [];

function add(parent, tag, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent}));
}

function layerColours(name, highest) {
  const typeColour = type => [0, 1, 2].map(part => 80 + (type * [97, 57, 151][part]) % 176);
  const colourOf = name == "player_relative" ? side => SIDES[side] ?? [200, 200, 200]
    : name == "unit_type" ? typeColour
    : value => [1, 1.05, 1.15].map(tint => tint * (60 + 150 * value / highest));
  return value => [...(value ? colourOf(value) : [34, 43, 56]), 255];
}

function addLayers(image) {
  const [, , height, width] = arrays[image].shape;
  data.layers[image].forEach((name, index) => {
    const at = step => arrays[image].row(step).subarray(index * height * width, (index + 1) * height * width);
    const highest = frames.reduce((most, _, step) => at(step).reduce((a, b) => Math.max(a, b), most), 1);
    const figure = add(element("layers"), "figure"), canvas = add(figure, "canvas");
    add(figure, "figcaption", (image == "minimap" ? "minimap " : "") + name.replaceAll("_", " "));
    layers.push(step => imageOf(at(step), width, height, layerColours(name, highest), canvas));
  });
}

function buildPanels() {
  for (const [name, colour] of Object.entries(colours)) document.body.style.setProperty(`--${name}`, colour);
  for (const name of ["map", "game", "player"]) element(name).textContent = data[name];
  document.title = `${data.map} (${data.game})`;
  for (const [name, colour] of new Map(data.looks.map(look => [look.name, look.colour]))) {
    const entry = add(element("legend"), "span");
    add(entry, "i").style.background = colour;
    entry.append(name);
  }
  element("stocks-box").hidden = !frames.some(frame => frame.stocks[3]);
  element("thought").hidden = !data.measure;
  element("measure").textContent = `${data.measure} of each choice`;
  for (const name of data.choices ?? []) {
    const row = add(element("choices"), "div");
    add(row, "span", name);
    add(row, "span");
  }
  ["screen", "minimap"].forEach(addLayers);
}

function showChoices(step) {
  const weights = step < arrays.weights.shape[0] ? [...arrays.weights.row(step)] : [];
  const finite = weights.filter(Number.isFinite), isChance = data.measure == "probability";
  const [low, high] = isChance ? [0, 1] : [Math.min(0, ...finite), Math.max(...finite)];
  [...element("choices").children].forEach((row, index) => {
    const weight = weights[index], known = Number.isFinite(weight);
    row.style.setProperty("--share", `${known ? 100 * (weight - low) / (high - low || 1) : 0}%`);
    row.lastChild.textContent = !known ? "–" : isChance ? `${Math.round(100 * weight)}%` : weight.toFixed(3);
    row.className = known && data.choices[index] == frames[step].action.split(" ")[0] ? "chosen" : "";
  });
}

function drawChart(time) {
  const canvas = element("chart"), pen = sharpContext(canvas), {width, height} = canvas, unit = devicePixelRatio;
  const x = step => 8 * unit + step / Math.max(frames.length - 1, 1) * (width - 16 * unit);
  const lines = [["Score", colours.selected, frames.map(frame => frame.score)]];
  if (arrays.values) lines.push([data.measure == "probability" ? "Value" : "Best Q-value", VALUE_COLOUR, [...arrays.values.values]]);
  pen.fillStyle = colours.ground;
  pen.fillRect(0, 0, width, height);
  pen.font = `${12 * unit}px system-ui, sans-serif`;
  let labelX = 8 * unit;
  for (const [name, colour, values] of lines) {
    const low = values.reduce((a, b) => Math.min(a, b)), span = values.reduce((a, b) => Math.max(a, b)) - low || 1;
    pen.beginPath();
    values.forEach((value, step) => pen.lineTo(x(step), height - 5 * unit - (value - low) / span * (height - 26 * unit)));
    Object.assign(pen, {strokeStyle: colour, fillStyle: colour, lineWidth: 1.5 * unit}).stroke();
    pen.fillText(`${name} ${+values[Math.min(Math.floor(time), values.length - 1)].toFixed(2)}`, labelX, 15 * unit);
    labelX += 100 * unit;
  }
  stroke(pen, colours.text, unit, [x(time), 0], [x(time), height]);
}

function showStep(step) {
  const {loop, score, action, stocks: [minerals, gas, used, cap]} = frames[step], seconds = Math.floor(loop / 16);
  element("score").textContent = score;
  element("clock").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  element("stocks").textContent = `${minerals} · ${gas} · ${used}/${cap}`;
  element("action").textContent = step == frames.length - 1 ? "The episode is over" : action;
  element("step").textContent = `Step ${step} of ${frames.length - 1}`;
  element("scrub").value = step;
  layers.forEach(draw => draw(step));
  if (arrays.weights) showChoices(step);
}
