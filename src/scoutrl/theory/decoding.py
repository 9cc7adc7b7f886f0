"""The reductions behind the lower bound of Jin et al. 2020 (appendix D): good policies give away the instance."""

from collections.abc import Iterator

import numpy as np

from scoutrl.core.arrays import Floats, Ints
from scoutrl.core.errors import ScoutError
from scoutrl.core.mixture import Mixture
from scoutrl.core.policy import Policy
from scoutrl.core.solution import Solution
from scoutrl.envs.packing import Packing
from scoutrl.planning.occupancy import occupancy


def leaf_policies(packing: Packing, policy: Policy | Mixture) -> Floats:
    """Lemma D.4: [n, A], the law of the action in each leaf of the tree, given that it is reached; else uniform."""
    n = packing.n
    tree = packing.tree(np.zeros((n, packing.n_actions), int), policy.horizon)  # all trees agree down to the leaves
    visits = sum(share * occupancy(tree, member.table_in(tree.space)) for share, member in _members(policy))
    at_leaves = np.asarray(visits)[n.bit_length() - 1, n - 1 : 2 * n - 1]
    at_leaves[at_leaves.sum(axis=1) == 0] = 1
    return at_leaves / at_leaves.sum(axis=1, keepdims=True)


def decode(packing: Packing, solution: Solution, leaf: int | None = None) -> Ints:
    """Lemma D.8: for each action a, the first j whose witnesses' policies all take a with chance above 1/2, or -1.

    `solution` solves `packing.one_state_tasks(packing.witnesses())`, or the `tree_tasks` of `leaf` for the same
    vectors. The result is J if the packing is 1/10-uncorrelated and all policies are epsilon/24-optimal in that state.
    """
    n_actions, size = packing.n_actions, packing.size
    if len(solution) != n_actions * (n_actions - 1) * size**2:
        raise ScoutError("the decoder needs one policy for each of the packing's witnesses, in their order")
    if leaf is None:
        chances = np.array([_first_actions(policy) for policy in solution.policies])
    elif leaf in range(1, packing.n + 1):
        chances = np.array([leaf_policies(packing, policy)[leaf - 1] for policy in solution.policies])
    else:
        raise ScoutError(f"the leaves are 1 to {packing.n}, not {leaf}")
    own = np.einsum("ajwa->ajw", chances.reshape(n_actions, size, -1, n_actions))
    passes = np.all(own > 0.5, axis=2)
    return np.where(passes.any(axis=1), passes.argmax(axis=1), -1)


def _first_actions(policy: Policy | Mixture) -> Floats:
    chances = np.zeros(policy.n_actions)
    for share, member in _members(policy):
        for action, chance in member.probabilities(0, 0).items():
            chances[action] += share * chance
    return chances


def _members(policy: Policy | Mixture) -> Iterator[tuple[float, Policy]]:
    if isinstance(policy, Policy):
        yield 1.0, policy
    else:
        firsts = np.union1d([0], policy.changes.member)
        yield from zip(np.diff(firsts, append=policy.size) / policy.size, map(policy.member, firsts), strict=True)
