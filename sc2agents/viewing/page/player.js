// Time, and the controls that move it. Time counts steps, and has a fraction while playing.

const LOOPS_PER_SECOND = 22.4;  // The game's "faster" speed.
let time = 0, playing = false, shownStep = -1, lastTick = 0;
let tabbedTo = null;  // The control that the Tab key last reached.

function seek(to) {
  time = clamp(to, 0, last);
  if (Math.floor(time) != shownStep) {
    shownStep = Math.floor(time);
    [showPanels, showUnits, showLayers, showTimeline].forEach(show => show(shownStep));
  }
  drawField(time);
  drawChart(time);
}

function setPlaying(wanted) {
  playing = wanted;
  element("play").textContent = playing ? "Pause" : "Play";
  if (playing && time == last) seek(0);
}

function jump(step) {
  setPlaying(false);
  seek(step);
}

function jumpToEvent(event) {
  if (event) jump(event.step);
}

function tick(now) {
  const seconds = Math.min((now - lastTick) / 1000, .1);  // A hidden tab gets no ticks.
  lastTick = now;
  if (playing) {
    const loopsPerStep = frames[last].loop / Math.max(last, 1) || 1;
    seek(time + seconds * element("speed").value * LOOPS_PER_SECOND / loopsPerStep);
    if (time == last) setPlaying(false);
  }
  requestAnimationFrame(tick);
}

function changeSpeed(by) {
  const speed = element("speed");
  speed.selectedIndex = clamp(speed.selectedIndex + by, 0, speed.length - 1);
}

// Keys belong to the player, whatever was clicked last. Only for those who move by Tab does a
// control keep the keys that work it.
function isForControl({key, target}) {
  const needed = target.matches("select") ? [" ", "ArrowUp", "ArrowDown"] : target.matches("button, [type=checkbox]") ? [" "] : [];
  return target == tabbedTo && needed.includes(key);
}

function closeTopmost() {
  if (element("keys").matches(":popover-open")) element("keys").hidePopover();
  else if (enlarged) enlarge(null);
  else select(null);
}

function onKey(event) {
  const stride = event.shiftKey ? 10 : 1, way = event.shiftKey ? -1 : 1;
  const act = {
    " ": () => setPlaying(!playing),
    ArrowLeft: () => jump(shownStep - stride),
    ArrowRight: () => jump(shownStep + stride),
    ArrowUp: () => changeSpeed(1),
    ArrowDown: () => changeSpeed(-1),
    Home: () => jump(0),
    End: () => jump(last),
    Escape: closeTopmost,
    "+": () => zoomBy(ZOOM_STEP),
    "=": () => zoomBy(ZOOM_STEP),
    "-": () => zoomBy(1 / ZOOM_STEP),
    "?": () => element("keys").togglePopover(),
    f: followNext,
    e: episodes.length > 1 && (() => openEpisode((element("episode").selectedIndex + way + episodes.length) % episodes.length)),
    u: data.team && (() => selectNext(way)),
    p: () => element("earlier").click(),
    n: () => element("later").click(),
    h: data.marks.heat && (() => element("heat").click()),
    c: data.marks.camera && (() => follow(element("follow").value == "camera" ? "map" : "camera")),
  }[event.key.length == 1 ? event.key.toLowerCase() : event.key];
  if (act && !isForControl(event) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    act();
  }
}

function onChartPointer(event) {
  if (event.buttons != 1) return;
  event.target.setPointerCapture(event.pointerId);
  jump(stepAtChartX(event.clientX - event.target.getBoundingClientRect().left));
}

async function openEpisode(index) {
  element("episode").selectedIndex = index;
  const [episode, unpacked] = await readEpisode(index);
  if (element("episode").selectedIndex != index) return;  // Another was picked meanwhile.
  const isAnotherMap = episode.map != data?.map;
  [data, frames, last, arrays] = [episode, episode.frames, episode.frames.length - 1, unpacked];
  [time, shownStep, selected] = [0, 0, null];
  findFirstSeen();
  buildPanels();
  buildLayers();
  buildTimeline();
  select(null);
  if (isAnotherMap) {
    follow(data.team ? "battle" : "map");
    element("speed").value = data.team ? 1 : 4;  // A battle is over in seconds.
  }
  shownStep = -1;
  seek(0);
}

async function start() {
  for (const [name, colour] of Object.entries(colours)) document.body.style.setProperty(`--${name}`, colour);
  buildEpisodeList();
  await openEpisode(first);
  listenToField();
  element("episode").onchange = event => openEpisode(event.target.selectedIndex);
  element("scrub").oninput = element("events").onchange = event => jump(+event.target.value);
  element("chart").onpointerdown = element("chart").onpointermove = onChartPointer;
  element("play").onclick = () => setPlaying(!playing);
  element("step-back").onclick = () => jump(shownStep - 1);
  element("step-on").onclick = () => jump(shownStep + 1);
  element("earlier").onclick = () => jumpToEvent(eventBefore(shownStep));
  element("later").onclick = () => jumpToEvent(eventAfter(shownStep));
  element("previous-unit").onclick = () => selectNext(-1);
  element("next-unit").onclick = () => selectNext(1);
  element("deselect").onclick = () => select(null);
  element("heat").onchange = () => seek(time);
  document.onkeydown = onKey;
  document.onkeyup = event => { if (event.key == "Tab") tabbedTo = event.target; };
  document.onpointerdown = () => { tabbedTo = null; };
  const resizing = new ResizeObserver(() => seek(time));
  ["field", "chart"].forEach(id => resizing.observe(element(id)));
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  requestAnimationFrame(tick);
}

start();
