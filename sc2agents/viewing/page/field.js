// Draws the game, through a `lens`.

const NEUTRAL = 3, ENEMY = 4;
const LONGEST_STRIDE = 4;  // A unit that is further on in the next frame has jumped, not walked.
const MOURNING_STEPS = 8;  // For which a death stays marked.
const FINGER = 14;  // Pixels by which a click may miss a unit.
const FLIERS_OPACITY = .6;
const DIMMED = .25;  // The opacity of what the selected unit has nothing to do with.
const TERRAIN = Object.fromEntries(Object.entries(style.terrain).map(
  ([kind, mark]) => [kind, [...colours[mark].match(/\w\w/g).map(part => parseInt(part, 16)), 255]]));
let firstSeen;  // Each unit by its id, as it first appears.

const isGuess = unit => unit.alliance == ENEMY && !data.hasEnemyOrders;

function unitInRow(row) {
  const {values, shape: [, rows]} = arrays.units;
  return Object.fromEntries(Object.entries(data.columns).map(([name, parts], column) => [name, values[column * rows + row] / parts]));
}

function unitsOf(step) {
  const units = new Map();
  for (let row = step ? frames[step - 1].unitsEnd : 0; row < frames[step].unitsEnd; row++) {
    const unit = unitInRow(row);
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

function findFirstSeen() {
  const ids = arrays.units.row(Object.keys(data.columns).indexOf("id"));
  firstSeen = new Map();
  ids.forEach((id, row) => firstSeen.has(id) || firstSeen.set(id, unitInRow(row)));
}

function unitAtPixel(x, y) {
  const lens = lensAt(time);
  const distanceTo = unit => Math.hypot(lens.at(unit.x, unit.y)[0] - x, lens.at(unit.x, unit.y)[1] - y);
  const near = [...unitsAt(time).values()].filter(unit => distanceTo(unit) < lens.radius(unit) + FINGER);
  return near.sort((a, b) => distanceTo(a) - distanceTo(b))[0];
}

// `values` has a cell for each [y, x] of the whole map.
function drawCells(pen, lens, values, [height, width], colourOf) {
  pen.save();
  pen.beginPath();
  pen.rect(...lens.box(data.area));
  pen.clip();
  pen.transform(lens.scale, 0, 0, -lens.scale, ...lens.at(0, 0));
  pen.drawImage(imageOf(values, width, height, colourOf), 0, 0);
  pen.restore();
}

function drawGround(pen, lens, step) {
  const [left, right, bottom, top] = data.area, gap = 2 ** clamp(Math.ceil(Math.log2(24 / lens.scale)), 1, 8);
  fillBox(pen, colours.ground, ...lens.box(data.area));
  for (let x = left + gap; x < right; x += gap) stroke(pen, colours.grid, 1, lens.at(x, bottom), lens.at(x, top));
  for (let y = bottom + gap; y < top; y += gap) stroke(pen, colours.grid, 1, lens.at(left, y), lens.at(right, y));
  if (arrays.ground) {
    pen.imageSmoothingEnabled = false;
    drawCells(pen, lens, arrays.ground.values, arrays.ground.shape, kind => TERRAIN[kind] ?? [0, 0, 0, 0]);
    pen.imageSmoothingEnabled = true;
  }
  const fog = sight => [14, 18, 24, 255 * (style.fog[sight] ?? 0)];
  if (data.marks.fog) drawCells(pen, lens, arrays.sight.row(step), arrays.sight.shape.slice(1), fog);
  strokeBox(pen, colours.grid, 1, ...lens.box(data.area));
  if (data.marks.camera) strokeBox(pen, colours.camera, 1, ...lens.box(frames[step].screenArea));
}

function drawHeat(pen, lens, step) {
  const [, height, width] = arrays.heat.shape, glow = heat => [255, 110 + heat / 3, 40, .65 * heat];
  pen.imageSmoothingEnabled = false;
  pen.drawImage(imageOf(arrays.heat.row(step), width, height, glow), ...lens.box(frames[step].heatArea));
}

// From rim to rim, and a little to one side, so that two who shoot at each other both show.
function drawLine(pen, lens, unit, target) {
  const kind = style.lines[unit.line], [x, y] = lens.at(unit.x, unit.y);
  const [endX, endY] = target ? lens.at(target.x, target.y) : lens.at(unit.goal_x, unit.goal_y);
  const length = Math.hypot(endX - x, endY - y) || 1, across = (endX - x) / length, down = (endY - y) / length;
  const aside = target ? 2 : 0, along = distance => [x + distance * across - aside * down, y + distance * down + aside * across];
  const end = length - (target ? lens.radius(target) : 0), start = Math.min(lens.radius(unit), end - 1);
  const width = kind == "heal" ? 2.5 : isAttack(unit) && unit.firing ? 1.5 : .8;
  drawArrow(pen, colours[kind], width, along(start), along(end), isGuess(unit));
}

function drawRanges(pen, lens, unit, ranges) {
  for (const range of ranges) {
    outline(pen, "disc", ...lens.at(unit.x, unit.y), lens.scale * range);
    Object.assign(pen, {fillStyle: "#ffffff0a", strokeStyle: colours.faint, lineWidth: 1}).fill();
    pen.stroke();
  }
}

function drawDeaths(pen, lens, time) {
  for (const {step, id} of data.deaths.filter(({step}) => step <= time && time < step + MOURNING_STEPS)) {
    const unit = unitsOf(step - 1).get(id), [x, y] = lens.at(unit.x, unit.y);
    pen.globalAlpha = 1 - (time - step) / MOURNING_STEPS;
    drawCross(pen, data.looks[unit.look].colour, x, y, Math.max(.8 * lens.radius(unit), 5));
    drawNumber(pen, lens, unit);
  }
  pen.globalAlpha = 1;
}

// A team's actions name units by these. A flier's is at its rim, clear of any unit under it.
function drawNumber(pen, lens, unit) {
  if (!unit.number) return;
  const [x, y] = lens.at(unit.x - unit.flying * .8 * unit.radius, unit.y), size = clamp(1.1 * lens.radius(unit), 9, 20);
  Object.assign(pen, {font: `700 ${size}px system-ui`, textAlign: "center", textBaseline: "middle", lineJoin: "round"});
  Object.assign(pen, {fillStyle: colours.text, strokeStyle: colours.page, lineWidth: 2.5});
  pen.strokeText(unit.number - 1, x, y + 1);
  pen.fillText(unit.number - 1, x, y + 1);
}

function drawUnit(pen, lens, unit) {
  const look = data.looks[unit.look], [x, y] = lens.at(unit.x, unit.y), radius = lens.radius(unit);
  const isNeutral = unit.alliance == NEUTRAL, edge = clamp(.06 * lens.scale, 1, 3);
  if (unit.flying) pen.globalAlpha *= FLIERS_OPACITY;
  drawBody(pen, look, x, y, radius, isNeutral ? 1 : unit.built < 1 ? unit.built : unit.health, edge, unit.selected);
  if (look.shape == "disc" && !isNeutral && !unit.number && radius > 5) {
    const ahead = share => [x + share * radius * Math.cos(unit.facing), y - share * radius * Math.sin(unit.facing)];
    stroke(pen, colours.page, edge, ahead(.45), ahead(1));
  }
}

// Each one's colour and share, from the lowest up.
function gaugesOf({alliance, built, health, shields, energy, has_shields, has_energy}) {
  if (alliance == NEUTRAL) return [];
  if (built < 1) return [["built", built]];
  const isHurt = health < 1 || has_shields && shields < 1;
  return [
    has_energy && ["energy", energy],
    isHurt && [health < style.woundedBelow ? "wounded" : "health", health],
    isHurt && has_shields && ["shields", shields],
  ].filter(Boolean);
}

// Right above the unit, so that in a crowd it is plain whose they are.
function drawGauges(pen, lens, unit) {
  const [x, y] = lens.at(unit.x, unit.y), thickness = clamp(.16 * lens.scale, 3.5, 7);
  const [wide, high] = style.shapes[data.looks[unit.look].shape].map(share => share * lens.radius(unit));
  gaugesOf(unit).forEach(([colour, share], row) =>
    drawGauge(pen, colours[colour], share, x - wide, y - high - (.8 * row + .9) * thickness, 2 * wide, thickness));
}

function drawClicks(pen, lens, clicks, age) {
  const [first, second] = clicks.map(click => lens.at(...click)), arm = clamp(.7 * lens.scale, 9, 22);
  if (second) strokeBox(pen, colours.click, 2, ...first, second[0] - first[0], second[1] - first[1]);
  else if (first) drawCrosshair(pen, ...first, (1 - .35 * age) * arm, 2);
}

// The ids that the selected agent observes, or null if no agent's observation is on show.
function idsInSight(step) {
  const seen = !element("agent").hidden && selectedAgent() >= 0 && observationOf(step, selectedAgent());
  return seen ? new Set([selected, ...[...seen.enemies, ...seen.allies].map(block => block.id)]) : null;
}

function drawField(time) {
  const pen = sharpPen(element("field")), step = Math.floor(time), lens = lensAt(time), units = unitsAt(time);
  const lowestFirst = [...units.values()].sort((a, b) => a.flying - b.flying || b.radius - a.radius || a.id - b.id);
  const chosen = units.get(selected), inSight = idsInSight(step);
  const isLarge = unit => unit.radius > 1 && !unit.flying;
  const isSeen = unit => !inSight || inSight.has(unit.id);
  const concernsChosen = unit => !chosen || unit == chosen || unit.target == selected;
  const drawEach = (some, isBright, draw) => {
    for (const unit of some) {
      pen.globalAlpha = isBright(unit) ? 1 : DIMMED;
      draw(pen, lens, unit, units.get(unit.target));
    }
    pen.globalAlpha = 1;
  };
  drawGround(pen, lens, step);
  if (inSight) drawRanges(pen, lens, chosen, agentRow("ranges", step, selectedAgent()));
  drawDeaths(pen, lens, time);
  drawEach(lowestFirst.filter(isLarge), isSeen, drawUnit);
  if (element("heat").checked && step < arrays.heat?.shape[0]) drawHeat(pen, lens, step);
  drawEach(lowestFirst.filter(unit => !isLarge(unit)), isSeen, drawUnit);
  drawEach(lowestFirst.filter(unit => unit.line), concernsChosen, drawLine);
  drawClicks(pen, lens, frames[step].clicks, time - step);
  if (chosen) {
    outline(pen, "disc", ...lens.at(chosen.x, chosen.y), lens.radius(chosen) + 3);
    Object.assign(pen, {strokeStyle: colours.text, lineWidth: 2}).stroke();
  }
  // Last, so that no body hides a gauge, and nothing hides a number.
  drawEach(lowestFirst, isSeen, drawGauges);
  drawEach(lowestFirst, isSeen, drawNumber);
}
