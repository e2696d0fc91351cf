// Time, and the controls that move it. Time counts steps, and has a fraction while playing.

const LOOPS_PER_SECOND = 22.4;  // The game's "faster" speed.
const last = frames.length - 1;
const loopsPerStep = frames[last].loop / Math.max(last, 1) || 1;
let time = 0, playing = false, shownStep = -1, lastTick = 0;

function seek(to) {
  time = Math.min(Math.max(to, 0), last);
  if (Math.floor(time) != shownStep) showStep(shownStep = Math.floor(time));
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
  speed.selectedIndex = Math.min(Math.max(speed.selectedIndex + by, 0), speed.length - 1);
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
    h: () => element("heat").click(),
  }[event.key.length == 1 ? event.key.toLowerCase() : event.key];
  if (act && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    document.activeElement.blur();  // Or a button in focus would take the space too.
    act();
  }
}

async function start() {
  for (const [name, packed] of Object.entries(data.arrays)) arrays[name] = await unpack(packed);
  buildPanels();
  element("scrub").max = last;
  element("scrub").oninput = event => jump(+event.target.value);
  element("chart").onclick = event => jump(Math.round(last * event.offsetX / event.target.clientWidth));
  element("play").onclick = () => setPlaying(!playing);
  element("heat").onchange = window.onresize = () => seek(time);
  document.onkeydown = onKey;
  seek(0);
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  requestAnimationFrame(tick);
}

start();
