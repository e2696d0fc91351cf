// The selected unit, and a team's lists: who does what, and what each agent saw, could do and thought.

const CROWD = 16;  // Units on a side. A longer list is set smaller.
let selected = null;  // A unit's id.

const isAttack = unit => ["shot", "enemy_shot"].includes(style.lines[unit.line]);
const attackersOf = (id, units) => [...units.values()].filter(unit => unit.target == id && isAttack(unit));
const nameOf = unit => data.looks[unit.look].name + (unit.number ? ` ${unit.number - 1}` : "");
const selectedAgent = () => selected == null ? -1 : data.team?.agents.indexOf(selected) ?? -1;

// One agent's part of an array of [step, agent, ...]. It is empty if that was not recorded.
function agentRow(name, step, agent) {
  const row = arrays[name]?.row(step) ?? [], size = row.length / data.team.agents.length;
  return [...row.slice(agent * size, (agent + 1) * size)];
}

function nameOfAction(agent, action) {
  const {plainActions, heals} = data.team;
  return plainActions[action] ?? `${heals[agent] ? "heal" : "attack"} ${action - plainActions.length}`;
}

// An observation has a block for the moves, each enemy, each other ally, and the agent itself.
function observationOf(step, agent) {
  const {features, agents, enemies} = data.team;
  const values = agentRow("observations", step, agent).map(hundredths => hundredths / 100);
  if (!values.length) return null;
  const blocksOf = (ids, names) => ids.map(id => ({id, values: values.splice(0, names.length)}));
  const inSight = blocks => blocks.filter(block => block.values.some(Boolean));
  const moves = values.splice(0, features.moves.length), own = values.splice(values.length - features.own.length);
  const allies = agents.filter((_, index) => index != agent);
  const enemyCount = (values.length - allies.length * features.ally.length) / features.enemy.length;
  const everyEnemy = Array.from({length: enemyCount}, (_, index) => enemies[index]);
  return {moves, own, enemies: inSight(blocksOf(everyEnemy, features.enemy)), allies: inSight(blocksOf(allies, features.ally))};
}

function select(id) {
  selected = id;
  element("follow").querySelector("[value=unit]").disabled = id == null;
  if (id == null && element("follow").value == "unit") follow("battle");
  showUnits(shownStep);
  drawField(time);
}

function selectNext(by) {
  const ids = [...data.team.agents, ...data.team.enemies].filter(id => id != null);
  select(ids.at(selected == null ? Math.min(by, 0) : (ids.indexOf(selected) + by) % ids.length));
}

function buildRosters() {
  for (const side of ["agents", "enemies"]) {
    element(side).replaceChildren();
    for (const id of data.team[side].filter(id => id != null)) {
      const row = add(element(side), "button");
      add(row, "span", nameOf(firstSeen.get(id)));
      add(row, "b");
      add(row, "span");
      add(row, "i");
      row.value = id;
      row.onclick = () => select(id);
    }
  }
  element("rosters").classList.toggle("weighed", Boolean(data.measure));
  element("rosters").classList.toggle("crowded", Math.max(data.team.agents.length, data.team.enemies.length) > CROWD);
}

function absenceOf(id, step) {
  const death = data.deaths.find(death => death.id == id && death.step <= step);
  return death ? `died, step ${death.step}` : "not in view";
}

function nextActionOf(unit, step, units) {
  const agent = data.team?.agents.indexOf(unit.id) ?? -1, target = units.get(unit.target);
  if (step == last) return "";
  if (agent >= 0) return nameOfAction(agent, arrays.actions.row(step)[agent]);
  if (!target || style.lines[unit.line] == "order") return "";
  const words = `${isAttack(unit) ? "attack" : "heal"} ${target.number ? target.number - 1 : nameOf(target)}`;
  return isGuess(unit) ? `${words}?` : words;
}

function weightOfAction(unit, step) {
  const agent = data.team.agents.indexOf(unit.id);
  return agent < 0 ? NaN : agentRow("weights", step, agent)[arrays.actions.row(step)[agent]];
}

function showRosters(step, units) {
  for (const side of ["agents", "enemies"]) {
    const rows = [...element(side).children];
    for (const row of rows) {
      const unit = units.get(+row.value), [, focus, doing, weight] = row.children, attackers = attackersOf(+row.value, units);
      row.style.setProperty("--share", percent(unit?.health ?? 0));
      row.className = unit ? "" : "absent";
      focus.textContent = attackers.length ? `×${attackers.length}` : "";
      doing.textContent = unit ? nextActionOf(unit, step, units) : absenceOf(+row.value, step);
      weight.textContent = unit ? weightInWords(weightOfAction(unit, step)) : "";
    }
    const dead = rows.filter(row => data.deaths.some(death => death.id == row.value && death.step <= step));
    element(`${side}-title`).textContent = `${side}: ${rows.length - dead.length} of ${rows.length} left`;
  }
}

function stateOf(unit, step, units) {
  const vitals = ["health", "shields", "energy"].filter(name => name == "health" || unit[`has_${name}`]);
  const attackers = attackersOf(unit.id, units), action = nextActionOf(unit, step, units);
  const names = attackers.sort((a, b) => a.number - b.number).map(each => each.number ? each.number - 1 : nameOf(each));
  return [
    vitals.map(name => `${name} ${percent(unit[name])}`).join(", "),
    action && `next: ${action}`,
    attackers.length && `${attackers.some(isGuess) ? "probably " : ""}attacked by ${names.join(", ")}`,
  ].filter(Boolean).map(capitalised).join(". ");
}

function showOptions(step, agent) {
  const {plainActions, heals, agents, enemies} = data.team, chosen = arrays.actions.row(step)[agent];
  const available = agentRow("available", step, agent), weights = agentRow("weights", step, agent);
  const actions = [...available.keys()].slice(1, plainActions.length + (heals[agent] ? agents : enemies).length);
  const [open, barred] = [1, 0].map(flag => actions.filter(action => available[action] == flag));
  element("options-title").textContent = `What it could do${data.measure && `, and each one's ${data.measure}`}`;
  showBars(element("options"), open.map(action => (
    {name: nameOfAction(agent, action), weight: weights[action], isChosen: action == chosen})));
  const [moves, targets] = [true, false].map(isPlain => barred.filter(action => action < plainActions.length == isPlain));
  const names = moves.map(action => plainActions[action]);
  if (targets.length) names.push([nameOfAction(agent, targets[0]), ...targets.slice(1).map(action => action - plainActions.length)].join(", "));
  element("barred").textContent = names.length ? `Not available: ${names.join("; ")}.` : "";
}

function addTable(parent, title, names, rows) {
  const table = add(parent, "table"), head = add(table, "tr");
  for (const name of [title, ...names]) add(head, "th", name);
  for (const [name, values] of rows) {
    const row = add(table, "tr");
    add(row, "th", name);
    for (const value of values) add(row, "td", value);
  }
}

function showObservation(step, agent) {
  const parent = element("observation"), seen = observationOf(step, agent), {features} = data.team;
  parent.replaceChildren();
  element("unrecorded").hidden = Boolean(seen);
  element("recorded").hidden = !seen;
  if (!seen) return;
  const rowsOf = blocks => blocks.map(({id, values}) => [nameOf(firstSeen.get(id)), values]);
  addTable(parent, "Itself", [...features.moves, ...features.own], [["", [...seen.moves, ...seen.own]]]);
  addTable(parent, `Enemies: ${seen.enemies.length}`, seen.enemies.length ? features.enemy : [], rowsOf(seen.enemies));
  addTable(parent, `Allies: ${seen.allies.length}`, seen.allies.length ? features.ally : [], rowsOf(seen.allies));
}

function showUnits(step) {
  const units = unitsOf(step), unit = units.get(selected), agent = selectedAgent();
  if (data.team) showRosters(step, units);
  element("unit").hidden = selected == null;
  if (selected == null) return;
  const known = firstSeen.get(selected);
  element("unit-name").textContent = `${data.looks[known.look].side}: ${nameOf(known)}`;
  element("unit-state").textContent = unit ? stateOf(unit, step, units) : capitalised(absenceOf(selected, step));
  element("agent").hidden = agent < 0 || !unit || step == last;
  if (element("agent").hidden) return;
  showOptions(step, agent);
  showObservation(step, agent);
}
