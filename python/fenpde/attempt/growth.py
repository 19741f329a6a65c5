"""How fast errors can grow in an ordinary initial-value problem.

Least squares damps a growth that is too fast for the features, as an implicit step does. No
residual shows that, so the rate is read from the linearised equations.
"""

from __future__ import annotations

import numpy as np

from fenpde.attempt.assessment import Assessment

_POINTS = 8


def growth_rate(current: Assessment) -> float:
    """The largest real part of the Jacobian's eigenvalues, or zero if there is no such Jacobian."""
    model = current.task.system.model
    blocks = [rows for rows in current.solved.linearised.rows if rows.batch.equation.is_interior]
    if (
        len(model.lower) > 1
        or len(blocks) != model.size
        or len({id(r.batch.sites) for r in blocks}) > 1
    ):
        return 0.0
    orders = model.orders[:, 0]
    firsts, states = np.cumsum(orders) - orders, int(orders.sum())
    picks = np.linspace(0, len(blocks[0].batch.sites) - 1, _POINTS).astype(int)
    # The equations as leading × (highest derivatives) + lower × (state) = 0.
    leading, lower = (
        np.zeros((_POINTS, model.size, model.size)),
        np.zeros((_POINTS, model.size, states)),
    )
    for row, rows in enumerate(blocks):
        for (component, own, _), slopes in rows.by_slot(rows.slopes[:, picks]):
            for order, slope in zip(own[:, 0], slopes, strict=True):
                if order == orders[component]:
                    leading[:, row, component] = slope
                else:
                    lower[:, row, firsts[component] + order] = slope
    jacobian = np.tile(np.eye(states, k=1), (_POINTS, 1, 1))
    try:
        jacobian[:, (firsts + orders - 1)[orders > 0]] = -np.linalg.solve(leading, lower)[
            :, orders > 0
        ]
        return float(np.median(np.linalg.eigvals(jacobian).real.max(axis=1)))
    except np.linalg.LinAlgError:  # the highest derivatives are not all determined
        return 0.0
