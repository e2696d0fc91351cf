// The header, the legend, and what the agent did and thought.

// Each draws into a square of 16 pixels. A mark with none is a gauge.
const ICONS = {
  selected: pen => drawBody(pen, {shape: "disc", colour: colours.ground}, 8, 8, 6, 1, 2, true),
  order: pen => stroke(pen, colours.order, 1.5, [1, 14], [15, 2]),
  shot: pen => stroke(pen, colours.shot, 2, [1, 14], [15, 2]),
  click: pen => drawCrosshair(pen, 8, 8, 8, 1.3),
  box: pen => strokeBox(pen, colours.click, 2, 2, 4, 12, 8),
  camera: pen => strokeBox(pen, colours.camera, 1, 1.5, 1.5, 13, 13),
  fog: pen => [fillBox(pen, colours.ground, 1, 1, 14, 14), fillBox(pen, colours.page, 7, 2, 7, 12)],
  heat: pen => [fillBox(pen, colours.heat + "55", 1, 1, 14, 14), fillBox(pen, colours.heat, 5, 5, 6, 6)],
};
for (const mark of Object.values(data.terrain)) {
  ICONS[mark] = pen => [fillBox(pen, colours[mark], 1, 1, 14, 14), strokeBox(pen, colours.faint, .5, 1, 1, 14, 14)];
}

function addEntry(parent, words, drawIcon) {
  const entry = add(parent, "span");
  drawIcon(sharpPen(add(entry, "canvas")));
  entry.append(words);
}

function buildLegend() {
  for (const [side, looks] of Object.entries(data.sides)) {
    const group = add(element("sides"), "div");
    add(group, "b", `${side}:`);
    for (const look of looks) addEntry(group, look.name, pen => drawBody(pen, look, 8, 8, 7, 1, 1.5));
  }
  for (const [mark, words] of Object.entries(data.marks)) {
    addEntry(element("marks"), words, ICONS[mark] ?? (pen => drawGauge(pen, colours[mark], .7, 1, 4, 14, 8)));
  }
}

function buildPanels() {
  for (const [name, colour] of Object.entries(colours)) document.body.style.setProperty(`--${name}`, colour);
  for (const name of ["map", "game", "player"]) element(name).textContent = data[name];
  document.title = `${data.map} (${data.game})`;
  const has = {
    stocks: frames.some(frame => frame.stocks[3]), thought: data.measure, heat: data.marks.heat,
    camera: data.marks.camera, events: data.events.length, layers: Object.values(data.layers).flat().length,
  };
  for (const part of document.querySelectorAll("[data-needs]")) part.hidden = !has[part.dataset.needs];
  element("measure").textContent = `${data.measure} of each choice`;
  for (const name of data.choices ?? []) {
    const row = add(element("choices"), "div");
    add(row, "span", name);
    add(row, "span");
  }
  buildLegend();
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

function showPanels(step) {
  const {loop, score, action, stocks: [minerals, gas, used, cap]} = frames[step];
  element("score").textContent = score;
  element("clock").textContent = clock(loop);
  element("stocks").textContent = `${minerals} · ${gas} · ${used}/${cap}`;
  element("action").title = element("action").textContent = step == last ? "The episode is over" : action;
  if (arrays.weights) showChoices(step);
}
