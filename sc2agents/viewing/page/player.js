// Time, and the controls that move it. Time counts steps, and has a fraction while playing.

const LOOPS_PER_SECOND = 22.4;  // The game's "faster" speed.
const loopsPerStep = frames[last].loop / Math.max(last, 1) || 1;
let time = 0, playing = false, shownStep = -1, lastTick = 0;

function seek(to) {
  time = clamp(to, 0, last);
  if (Math.floor(time) != shownStep) {
    shownStep = Math.floor(time);
    [showPanels, showLayers, showTimeline].forEach(show => show(shownStep));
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
    seek(time + seconds * element("speed").value * LOOPS_PER_SECOND / loopsPerStep);
    if (time == last) setPlaying(false);
  }
  requestAnimationFrame(tick);
}

function changeSpeed(by) {
  const speed = element("speed");
  speed.selectedIndex = clamp(speed.selectedIndex + by, 0, speed.length - 1);
}

// A control in focus keeps the keys that it has a use for.
function isForControl({key, target}) {
  return target.matches("select") ? !/^[a-z]$/i.test(key) : key == " " && target.matches("button, [type=checkbox]");
}

function onKey(event) {
  const stride = event.shiftKey ? 10 : 1;
  const act = {
    " ": () => setPlaying(!playing),
    ArrowLeft: () => jump(shownStep - stride),
    ArrowRight: () => jump(shownStep + stride),
    ArrowUp: () => changeSpeed(1),
    ArrowDown: () => changeSpeed(-1),
    Home: () => jump(0),
    End: () => jump(last),
    Escape: () => enlarge(null),
    p: () => element("earlier").click(),
    n: () => element("later").click(),
    h: data.marks.heat && (() => element("heat").click()),
    c: data.marks.camera && (() => element("follow").click()),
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

async function start() {
  for (const [name, packed] of Object.entries(data.arrays)) arrays[name] = await unpack(packed);
  buildPanels();
  buildLayers();
  buildTimeline();
  element("scrub").oninput = element("events").onchange = event => jump(+event.target.value);
  element("chart").onpointerdown = element("chart").onpointermove = onChartPointer;
  element("play").onclick = () => setPlaying(!playing);
  element("earlier").onclick = () => jumpToEvent(eventBefore(shownStep));
  element("later").onclick = () => jumpToEvent(eventAfter(shownStep));
  element("heat").onchange = element("follow").onchange = () => seek(time);
  document.onkeydown = onKey;
  seek(0);
  const resizing = new ResizeObserver(() => seek(time));
  ["field", "chart"].forEach(id => resizing.observe(element(id)));
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  requestAnimationFrame(tick);
}

start();
