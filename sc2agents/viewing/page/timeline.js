// The chart of score and value, and the events along it.

const INSET = 8;  // Pixels at each end: half the slider's thumb, so that the two line up.
const EVENT_ROW = 9;  // Pixels.
const EVENT_COLOURS = {kill: "#f2555a", loss: "#58a6ff", arrival: colours.text};  // Of whoever died.
let curves = [];

const chartSpan = () => element("chart").clientWidth - 2 * INSET;
const chartX = step => INSET + step / Math.max(last, 1) * chartSpan();
const stepAtChartX = x => clamp(Math.round((x - INSET) / chartSpan() * last), 0, last);
const eventAfter = step => data.events.find(event => event.step > step);
const eventBefore = step => data.events.findLast(event => event.step < step);

function addCurve(name, colour, values) {
  const finite = values.filter(Number.isFinite), label = add(element("readings"), "span");
  const [low, high] = [Math.min, Math.max].map(pick => finite.reduce((a, b) => pick(a, b), finite[0]));
  label.style.color = colour;
  curves.push({name, colour, values, label, low, span: high - low || 1});
}

function buildTimeline() {
  curves = [];
  element("readings").replaceChildren();
  element("events").replaceChildren(new Option("Jump to an event…", 0));
  addCurve("Score", colours.selected, frames.map(frame => frame.score));
  const nameOfValue = data.measure == "probability" ? "Value" : data.team ? "Team's Q-value" : "Best Q-value";
  if (arrays.values) addCurve(nameOfValue, colours.heat, [...arrays.values.values]);
  for (const step of new Set(data.events.map(event => event.step))) {
    const words = data.events.filter(event => event.step == step).map(event => event.text).join("; ");
    add(element("events"), "option", `${clock(frames[step].loop)} ${words}`).value = step;
  }
  element("scrub").max = last;
}

function showTimeline(step) {
  for (const {name, values, label} of curves) {
    label.textContent = `${name} ${+values[Math.min(step, values.length - 1)].toFixed(2)}`;
  }
  element("step").textContent = `Step ${step} of ${last}`;
  element("scrub").value = step;
  element("events").value = eventBefore(step + 1)?.step ?? 0;
  element("earlier").ariaDisabled = !eventBefore(step);
  element("later").ariaDisabled = !eventAfter(step);
}

function drawChart(time) {
  const {clientWidth: width, clientHeight: height} = element("chart"), pen = sharpPen(element("chart"));
  const floor = height - 4 - (data.events.length ? EVENT_ROW : 0);
  fillBox(pen, colours.ground, 0, 0, width, height);
  for (const {colour, values, low, span} of curves) {
    pen.beginPath();
    values.forEach((value, step) => pen.lineTo(chartX(step), floor - (value - low) / span * (floor - 4)));
    Object.assign(pen, {strokeStyle: colour, lineWidth: 1.5}).stroke();
  }
  for (const {step, kind} of data.events) fillBox(pen, EVENT_COLOURS[kind], chartX(step) - 1, height - EVENT_ROW, 2, EVENT_ROW);
  stroke(pen, colours.text, 1, [chartX(time), 0], [chartX(time), height]);
}
