// The header, the legend, and what the agent did and thought.

// Each draws into a square of 16 pixels. A mark with none is a gauge.
const ICONS = {
  selected: pen => drawBody(pen, {shape: "disc", colour: colours.ground}, 8, 8, 6, 1, 2, true),
  guess: pen => drawArrow(pen, colours.enemy_shot, 1.3, [1, 14], [14, 2], true),
  death: pen => drawCross(pen, colours.faint, 8, 8, 5),
  click: pen => drawCrosshair(pen, 8, 8, 8, 1.3),
  box: pen => strokeBox(pen, colours.click, 2, 2, 4, 12, 8),
  camera: pen => strokeBox(pen, colours.camera, 1, 1.5, 1.5, 13, 13),
  fog: pen => [fillBox(pen, colours.ground, 1, 1, 14, 14), fillBox(pen, colours.page, 7, 2, 7, 12)],
  heat: pen => [fillBox(pen, colours.heat + "55", 1, 1, 14, 14), fillBox(pen, colours.heat, 5, 5, 6, 6)],
};
for (const line of style.lines.filter(Boolean)) {
  ICONS[line] = pen => drawArrow(pen, colours[line], 1.3, [1, 14], [14, 2]);
}
for (const mark of Object.values(style.terrain)) {
  ICONS[mark] = pen => [fillBox(pen, colours[mark], 1, 1, 14, 14), strokeBox(pen, colours.faint, .5, 1, 1, 14, 14)];
}

function addEntry(parent, words, drawIcon) {
  const entry = add(parent, "span");
  drawIcon(sharpPen(add(entry, "canvas")));
  entry.append(words);
}

function buildLegend() {
  ["sides", "marks"].forEach(id => element(id).replaceChildren());
  for (const [side, looks] of Object.entries(data.sides)) {
    const group = add(element("sides"), "div");
    add(group, "b", `${side}:`);
    for (const look of looks) addEntry(group, look.name, pen => drawBody(pen, look, 8, 8, 7, 1, 1.5));
  }
  for (const [mark, words] of Object.entries(data.marks)) {
    addEntry(element("marks"), words, ICONS[mark] ?? (pen => drawGauge(pen, colours[mark], .7, 1, 4, 14, 8)));
  }
}

// A label names the map and the player only where the episodes differ in that.
function buildEpisodeList() {
  const differ = name => episodes.some(episode => episode[name] != episodes[0][name]);
  episodes.forEach((episode, index) => {
    const number = differ("series") || !episode.series ? index + 1 : episode.number;
    const words = [...["map", "player"].filter(differ).map(name => episode[name]), episode.outcome, `score ${episode.score}`];
    add(element("episode"), "option", `Episode ${number}: ${words.filter(Boolean).join(", ")}`).value = index;
  });
}

function buildPanels() {
  for (const name of ["map", "game", "player"]) element(name).textContent = data[name];
  document.title = `${data.map} (${data.game})`;
  element("outcome").textContent = capitalised(data.outcome) || "Not recorded";
  element("outcome").dataset.outcome = data.outcome;
  const hasOrders = frames.some(frame => frame.order);
  const has = {
    episodes: episodes.length > 1, outcome: data.outcome || data.team, stocks: frames.some(frame => frame.stocks[3]),
    team: data.team, action: !data.team, orders: hasOrders, choices: data.choices, chances: data.parts.length,
    heat: data.marks.heat, camera: data.marks.camera, events: data.events.length,
    layers: Object.values(data.layers).flat().length,
  };
  for (const part of document.querySelectorAll("[data-needs]")) part.hidden = !has[part.dataset.needs];
  element("measure").textContent = `${data.measure} of each ${hasOrders ? "verb" : "choice"}`;
  buildLegend();
  if (data.team) buildRosters();
}

function chanceInWords(chance) {
  return chance > 0 && chance < .01 ? (chance < 1e-4 ? "<0.01%" : `${(100 * chance).toFixed(2)}%`) : percent(chance);
}

function weightInWords(weight) {
  return !Number.isFinite(weight) ? "" : data.measure == "probability" ? percent(weight) : weight.toFixed(3);
}

// Each row is {name, weight, isChosen}. Probabilities are drawn from 0, and Q-values from the lowest.
function showBars(parent, rows) {
  const finite = rows.map(row => row.weight).filter(Number.isFinite), isChance = data.measure == "probability";
  const [low, high] = isChance ? [0, 1] : [Math.min(...finite), Math.max(...finite)];
  parent.replaceChildren();
  for (const {name, weight, isChosen} of rows) {
    const row = add(parent, "div"), isKnown = Number.isFinite(weight);
    add(row, "span", name);
    add(row, "span", weightInWords(weight));
    row.style.setProperty("--share", percent(isKnown ? (weight - low) / (high - low || 1) : 0));
    row.className = isChosen ? "chosen" : "";
  }
}

function showThought(step) {
  const {order, call} = frames[step], weights = arrays.weights.row(step), chosen = (order || call).split(/[ ,]/)[0];
  showBars(element("choices"), data.choices.map((name, index) => (
    {name, weight: weights[index], isChosen: step < last && name == chosen})));
  const parts = [...arrays.chances.row(step)].map((chance, index) => [data.parts[index], chance]).filter(([, chance]) => chance >= 0);
  const whole = parts.reduce((product, [, chance]) => product * chance, 1);
  const factors = parts.map(([name, chance]) => `${name} ${chanceInWords(chance)}`).join(" × ");
  element("chances").textContent = parts.length ? `Probability ${chanceInWords(whole)} = ${factors}` : "";
}

function showPanels(step) {
  const {loop, score, order, call, stocks: [minerals, gas, used, cap]} = frames[step];
  const ending = step < last ? "" : capitalised(data.outcome) || "The recording ends";
  const news = data.events.filter(event => event.step == step).map(event => event.text);
  element("score").textContent = score;
  element("clock").textContent = clock(loop);
  element("stocks").textContent = `${minerals} · ${gas} · ${used}/${cap}`;
  element("news").textContent = [...news, ending].filter(Boolean).join(". ");
  element("order").textContent = ending ? "" : order;
  element("call").textContent = ending ? "The episode is over" : call;
  if (data.choices) showThought(step);
}
