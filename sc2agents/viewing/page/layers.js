// The feature layers: a small picture of each, and a large one of the chosen.

const SIDE_COLOURS = {1: [88, 166, 255], 2: [95, 191, 119], 3: [86, 212, 232], 4: [242, 85, 90]};
let layers = [], enlarged = null, pointedAt = null;

function layerColours(name, highest) {
  const typeColour = type => [0, 1, 2].map(part => 80 + (type * [97, 57, 151][part]) % 176);
  const colourOf = name == "player_relative" ? side => SIDE_COLOURS[side] ?? [200, 200, 200]
    : name == "unit_type" ? typeColour
    : value => [1, 1.05, 1.15].map(tint => tint * (60 + 150 * value / highest));
  return value => [...(value ? colourOf(value) : [34, 43, 56]), 255];
}

function addLayer(image, name, index) {
  const [, , height, width] = arrays[image].shape;
  const at = step => arrays[image].row(step).subarray(index * height * width, (index + 1) * height * width);
  const highest = frames.reduce((most, _, step) => at(step).reduce((a, b) => Math.max(a, b), most), 1);
  const button = add(element("layers"), "button"), small = add(button, "canvas");
  const title = (image == "minimap" ? "minimap " : "") + name.replaceAll("_", " ");
  const draw = (step, canvas = small) => imageOf(at(step), width, height, layerColours(name, highest), canvas);
  const layer = {button, title, width, height, at, draw};
  button.append(title);
  button.title = "Click to enlarge";
  button.onclick = () => enlarge(layer == enlarged ? null : layer);
  layers.push(layer);
}

function enlarge(chosen) {
  enlarged = chosen;
  for (const layer of layers) layer.button.ariaPressed = layer == chosen;
  element("enlarged").hidden = !chosen;
  showLayers(shownStep);
  if (chosen) element("enlarged").scrollIntoView({block: "nearest"});
}

function pointAt({offsetX, offsetY, target: {clientWidth, clientHeight}}) {
  const {width, height} = enlarged, scale = Math.min(clientWidth / width, clientHeight / height);
  const x = Math.floor((offsetX - clientWidth / 2) / scale + width / 2);
  const y = Math.floor((offsetY - clientHeight / 2) / scale + height / 2);
  pointedAt = 0 <= x && x < width && 0 <= y && y < height ? [x, y] : null;
  showLayers(shownStep);
}

function buildLayers() {
  layers = [];
  enlarge(null);
  element("layers").replaceChildren();
  for (const [image, names] of Object.entries(data.layers)) names.forEach((name, index) => addLayer(image, name, index));
  element("large-layer").onpointermove = element("large-layer").onpointerdown = pointAt;
  element("shrink").onclick = () => enlarge(null);
}

function showLayers(step) {
  layers.forEach(layer => layer.draw(step));
  if (!enlarged) return;
  enlarged.draw(step, element("large-layer"));
  const [x, y] = pointedAt ?? [], value = enlarged.at(step)[y * enlarged.width + x];
  element("layer-name").textContent = enlarged.title + (pointedAt ? ` at (${x}, ${y}): ${value}` : "");
}
