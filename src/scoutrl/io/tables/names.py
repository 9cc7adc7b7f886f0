"""The usual names of columns, the likeliest first."""

import re

_NAMES = {
    "state": "state states s obs observation observations current_state state_id idstatefrom from_state state_from",
    "action": "action actions a act action_id idaction treatment intervention arm",
    "next_state": "next_state next_states sp s' s_prime s_next next_s state_next new_state next_obs next_observation "
    "next_observations idstateto to_state state_to next",
    "rewards": "reward rewards r rew",
    "episode": "episode episode_id ep eps_id trajectory trajectory_id traj traj_id session session_id",
    "user": "user user_id patient patient_id customer customer_id subject subject_id",
    "step": "step t timestep step_id step_index h decision_point",
    "time": "timestamp ts datetime event_time created_at date time",
    "terminated": "terminated terminal terminals terminations is_terminal",
    "truncated": "truncated truncations timeout timeouts",
    "done": "done dones is_done is_last",
    "probability": "probability prob p",
}
USUAL = {role: names.split() for role, names in _NAMES.items()}


def plain(name: str) -> str:
    """A column's name without its case, spaces and underscores."""
    return re.sub(r"[\s_.-]", "", name.casefold())
