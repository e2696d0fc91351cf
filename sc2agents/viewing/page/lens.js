// Which part of the world is on the field. An area is [left, right, bottom, top], with y up.

const SMALLEST_RADIUS = 2.5;  // Pixels, so that a unit shows on a field of any size.
const MARGIN = 4;  // Pixels.
const NARROWEST_VIEW = 4, AROUND_A_UNIT = 10;  // World units.
const ZOOM_STEP = 1.4;
const LONGEST_CLICK = 5;  // Pixels. A pointer that moves further drags.
const pointers = new Map();  // Where each one that is down was last.
let zoom = 1, heldArea = null, dragged = 0;

const centreOf = ([left, right, bottom, top]) => [(left + right) / 2, (bottom + top) / 2];

function zoomed([left, right, bottom, top], factor, [x, y]) {
  return [x + (left - x) / factor, x + (right - x) / factor, y + (bottom - y) / factor, y + (top - y) / factor];
}

function followedArea(time) {
  const step = Math.floor(time), now = frames[step], next = frames[Math.min(step + 1, last)];
  const following = element("follow").value, unit = following == "unit" && unitsAt(time).get(selected);
  if (unit) return [unit.x - AROUND_A_UNIT, unit.x + AROUND_A_UNIT, unit.y - AROUND_A_UNIT, unit.y + AROUND_A_UNIT];
  const battle = now.battleArea.map((edge, side) => edge + (time - step) * (next.battleArea[side] - edge));
  return {map: data.extent, camera: now.screenArea, free: heldArea}[following] ?? battle;
}

// A lens turns world units into the canvas's pixels, and back.
function lensAt(time) {
  const {clientWidth: width, clientHeight: height} = element("field");
  const followed = followedArea(time), [middleX, middleY] = centreOf(followed);
  const area = zoomed(followed, zoom, [middleX, middleY]), [left, right, bottom, top] = area;
  const scale = Math.max(Math.min((width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (top - bottom)), 0);
  const at = (x, y) => [width / 2 + scale * (x - middleX), height / 2 - scale * (y - middleY)];
  return {
    area, scale, at,
    inWorld: (x, y) => [middleX + (x - width / 2) / scale, middleY - (y - height / 2) / scale],
    box: ([left, right, bottom, top]) => [...at(left, top), scale * (right - left), scale * (top - bottom)],
    radius: unit => Math.max(scale * unit.radius, SMALLEST_RADIUS),
  };
}

function follow(what) {
  zoom = 1;
  element("follow").value = what;
  element("field").classList.toggle("free", what == "free");
  drawField(time);
}

function followNext() {
  const offered = [...element("follow").options].filter(option => !option.hidden && !option.disabled);
  follow(offered[(offered.findIndex(option => option.selected) + 1) % offered.length].value);
}

function hold(area) {
  heldArea = area;
  follow("free");
}

// What is followed stays in the middle. Otherwise the place under `pixel` stays where it is.
function zoomBy(wanted, pixel) {
  const {area, inWorld} = lensAt(time), width = area[1] - area[0];
  const factor = clamp(wanted, Math.min(width / (2 * (data.extent[1] - data.extent[0])), 1), Math.max(width / NARROWEST_VIEW, 1));
  if (["map", "free"].includes(element("follow").value)) return hold(zoomed(area, factor, pixel ? inWorld(...pixel) : centreOf(area)));
  zoom *= factor;
  drawField(time);
}

function panBy(across, down) {
  const {area: [left, right, bottom, top], scale} = lensAt(time);
  hold([left - across / scale, right - across / scale, bottom + down / scale, top + down / scale]);
}

function onFieldMove({pointerId, offsetX: x, offsetY: y}) {
  if (!pointers.has(pointerId)) return;
  const [fromX, fromY] = pointers.get(pointerId), other = [...pointers].find(([id]) => id != pointerId)?.[1];
  pointers.set(pointerId, [x, y]);
  dragged += Math.hypot(x - fromX, y - fromY);
  if (other) zoomBy(Math.hypot(x - other[0], y - other[1]) / Math.hypot(fromX - other[0], fromY - other[1]) || 1, other);
  else if (dragged > LONGEST_CLICK) panBy(x - fromX, y - fromY);
}

function listenToField() {
  const field = element("field");
  field.onpointerdown = ({pointerId, offsetX, offsetY}) => {
    field.setPointerCapture(pointerId);
    pointers.set(pointerId, [offsetX, offsetY]);
    dragged = 0;
  };
  field.onpointermove = onFieldMove;
  field.onlostpointercapture = ({pointerId}) => pointers.delete(pointerId);
  field.onclick = ({offsetX, offsetY}) => dragged <= LONGEST_CLICK && select(unitAtPixel(offsetX, offsetY)?.id ?? null);
  field.onwheel = event => {
    event.preventDefault();
    zoomBy(ZOOM_STEP ** clamp(-event.deltaY / 200, -1, 1), [event.offsetX, event.offsetY]);
  };
  element("zoom-in").onclick = () => zoomBy(ZOOM_STEP);
  element("zoom-out").onclick = () => zoomBy(1 / ZOOM_STEP);
  element("follow").onchange = ({target}) => follow(target.value);
}
