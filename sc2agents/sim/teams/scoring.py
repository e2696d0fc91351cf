"""SMAC's reward, and when its episodes end."""

from typing import Any

from sc2agents.sim.enums import NONE, Outcome
from sc2agents.sim.jit import kernel
from sc2agents.sim.rules import chance
from sc2agents.sim.teams.tables import FIRST_TURN, Report, Side, Stream, TeamArrays


@kernel
def begin_episode(team: TeamArrays, game: int, score: float) -> None:
    for fighter in team.fighters[game]:
        fighter.counted, fighter.last_action = (fighter.health + 0.0) + fighter.shields, NONE
    report = team.reports[game]
    report.key = chance.branch(report.key, Stream.NEXT_KEY.value)
    report.episodes += 1
    report.steps = report.dead_allies = report.dead_enemies = 0
    report.reward = report.battle_reward = report.score_gain = 0.0
    report.score, report.outcome = score, Outcome.PLAYING.value
    report.decided = report.timed_out = report.won = False


@kernel
def score_step(team: TeamArrays, game: int, declared: int, score: float) -> None:
    """Writes the report of a step.

    `declared` is the `Outcome` that the scenario's own triggers have given this team, if any, and
    `score` is what the scenario has paid it in this episode.
    """
    side, fighters, report = team.side[0], team.fighters[game], team.reports[game]
    allies, enemies = fighters[: side.n_agents], fighters[side.n_agents :]
    for agent in range(side.n_agents):
        allies[agent].last_action = team.actions[game, agent]
        if FIRST_TURN <= team.orders[game, agent] < side.first_target:
            allies[agent].gaze = team.orders[game, agent] - FIRST_TURN
    report.dead_allies, report.dead_enemies = _dead(allies), _dead(enemies)
    outcome = _outcome(side, allies, enemies, report).value or declared
    report.steps += 1
    is_last = report.steps >= side.episode_limit
    if is_last and outcome == Outcome.PLAYING and side.time_up != Outcome.TIE:
        outcome = side.time_up
    report.outcome = outcome
    report.decided, report.won = outcome != Outcome.PLAYING, outcome == Outcome.VICTORY
    report.timed_out = is_last and not report.decided
    report.battle_reward = _battle_reward(side, _losses(side, allies), _losses(side, enemies))
    report.score_gain, report.score = score - report.score, score
    reward = report.battle_reward + _ending_reward(side, outcome)
    divisor = report.max_reward / side.reward_scale_rate if side.reward_scale else 1.0
    report.reward = reward / divisor + report.score_gain


@kernel
def _dead(fighters: Any) -> int:
    count = 0
    for fighter in fighters:
        count += fighter.health <= 0
    return count


@kernel
def _are_unarmed(fighters: Any) -> bool:
    """Whether none but healers are left, if any."""
    armed = 0
    for fighter in fighters:
        armed += (fighter.health > 0) & (not fighter.heals)
    return not armed


@kernel
def _outcome(side: Side, allies: Any, enemies: Any, report: Report) -> Outcome:
    has_allies = report.dead_allies < len(allies) or not side.ends_without_allies
    has_enemies = report.dead_enemies < len(enemies) or not side.ends_without_enemies
    only_healers = side.ends_without_allies and side.allies_may_heal and _are_unarmed(allies)
    only_enemy_healers = (
        side.ends_without_enemies and side.enemies_may_heal and _are_unarmed(enemies)
    )
    if (has_enemies and not has_allies) or only_healers:
        return Outcome.DEFEAT
    if has_allies and (not has_enemies or only_enemy_healers):
        return Outcome.VICTORY
    return Outcome.PLAYING if has_allies else Outcome.TIE


@kernel
def _losses(side: Side, fighters: Any) -> float:
    """Since the last call: life and shields, less what came back, and a sum for each death."""
    lost = 0.0
    for fighter in fighters:
        left = (fighter.health + 0.0) + fighter.shields
        lost += fighter.counted - left + side.reward_death_value * (fighter.counted > 0 == left)
        fighter.counted = left
    return lost


@kernel
def _battle_reward(side: Side, own_losses: float, enemy_losses: float) -> float:
    if side.reward_sparse or side.has_file_rewards:
        return 0.0
    if side.reward_only_positive:
        # In SMAC v1, an enemy's recovery pays too.
        return max(enemy_losses, 0.0) if side.is_v2 else abs(enemy_losses)
    return enemy_losses - side.reward_negative_scale * own_losses


@kernel
def _ending_reward(side: Side, outcome: int) -> float:
    won, lost = outcome == Outcome.VICTORY, outcome == Outcome.DEFEAT
    if side.reward_sparse:
        return 1.0 * won - 1.0 * lost
    return side.reward_win * won + side.reward_defeat * lost
