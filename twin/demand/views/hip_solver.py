"""The Hawkes intensity process of one video, and its least-squares fit.

    views[0] = gamma + mu driver[0]
    views[t] = eta + mu driver[t] + C sum(views[t - k] (k + c) ** -(1 + theta) for k in 1..t)

The curve is linear in mu, gamma and eta, so those are solved exactly and only the kernel is searched for. A point of
that search is (the kernel's sum over the fitted steps, log theta, log c), since C spans a hundred orders of magnitude.
"""

import math
from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats
from simulator.jit import compiled, entry

PARAMETERS = ("mu", "gamma", "eta", "C", "theta", "c")
LOWEST, HIGHEST = (0.0, -5.0, -5.0), (3.0, 4.0, 7.0)
STARTS = np.array([(0.3, 1.0, 0.0), (0.8, -1.0, 0.0), (0.6, 3.0, 4.0), (1.0, 1.0, 5.0), (0.9, 3.0, 1.5)])
STRIDES = (0.15, 1.0, 1.0)
# A steep kernel with a large offset is an exponential in disguise, and its C and theta mean nothing. So each factor
# of e by which theta exceeds 1 must lower the squared error by this share.
STEEPNESS_COST = 0.01
MOST_MOVES = 200
TOLERANCE = 1e-5  # of the squared error, across the simplex
OVERFLOW = 1e100


class Problem(NamedTuple):
    views: Floats  # NaN in gaps
    driver: Floats
    kernel: Floats  # the rest is room to work in
    basis: Floats  # the curves of a unit mu, gamma and eta
    gram: Floats
    linear: Floats  # the best mu, gamma and eta at the last point tried


@compiled
def _echo(curve: Floats, kernel: Floats) -> None:
    """Adds to each step the views that earlier steps set off."""
    for step in range(len(curve)):
        curve[step] = views = min(curve[step], OVERFLOW)
        later = curve[step + 1 :]
        for lag in range(len(later)):
            later[lag] += views * kernel[lag]


@entry(allocates=True)
def hip_curve(parameters: Floats, driver: Floats) -> Floats:
    """Expected views at each step of `driver`, for values in the order of PARAMETERS."""
    mu, gamma, eta, scale, theta, offset = parameters
    curve, kernel = np.empty(len(driver)), np.empty(len(driver))
    for step in range(len(driver)):
        curve[step] = mu * driver[step] + (eta if step else gamma)
        kernel[step] = scale * (step + 1 + offset) ** -(1 + theta)
    _echo(curve, kernel)
    return curve


@compiled
def _set_kernel(kernel: Floats, point: Floats) -> float:
    """Fills `kernel` for a point of the search, and returns its scale C."""
    power, offset, total = 1 + math.exp(point[1]), math.exp(point[2]), 0.0
    for lag in range(len(kernel)):
        kernel[lag] = (lag + 1 + offset) ** -power
        total += kernel[lag]
    scale: float = point[0] / total
    for lag in range(len(kernel)):
        kernel[lag] *= scale
    return scale


@compiled
def _solve_linear(gram: Floats, linear: Floats) -> float:
    """Non-negative least squares, by trying each subset of the three curves. Returns the squared error.

    gram[0] holds the products of the curves and, last, the views. gram[1] is for Gauss-Jordan elimination.
    """
    least: float = gram[0, 3, 3]
    rows = gram[1]
    linear[0] = linear[1] = linear[2] = 0.0
    for subset in range(7, 0, -1):
        for cell in range(16):
            rows[cell // 4, cell % 4] = gram[0, cell // 4, cell % 4]
        usable = True
        for pivot in range(3):
            if subset >> pivot & 1:
                usable = usable and rows[pivot, pivot] > 1e-10 * gram[0, pivot, pivot]
                for row in range(4):
                    factor = rows[row, pivot] / rows[pivot, pivot] if usable and row != pivot else 0.0
                    for column in range(4):
                        rows[row, column] -= factor * rows[pivot, column]
        for term in range(3):
            usable = usable and (not subset >> term & 1 or rows[term, 3] >= 0)
        if usable and rows[3, 3] < least:
            least = rows[3, 3]
            for term in range(3):
                linear[term] = rows[term, 3] / rows[term, term] if subset >> term & 1 else 0.0
            if subset == 7:
                break
    return least


@compiled
def _squared_error(problem: Problem, point: Floats) -> float:
    """The least squared error with this point's kernel, with its cost. A point out of bounds is moved onto them."""
    views, driver, kernel, basis, gram, linear = problem
    for axis in range(3):
        point[axis] = min(max(point[axis], LOWEST[axis]), HIGHEST[axis])
    _set_kernel(kernel, point)
    for step in range(len(views)):
        basis[0, step], basis[1, step], basis[3, step] = driver[step], step == 0, views[step]
    _echo(basis[0], kernel)
    _echo(basis[1], kernel)
    for step in range(1, len(views)):
        basis[2, step] = basis[2, step - 1] + basis[1, step - 1]
    for row in range(4):
        for column in range(row + 1):
            total = 0.0
            for step in range(len(views)):
                total += 0.0 if math.isnan(views[step]) else basis[row, step] * basis[column, step]
            gram[0, row, column] = gram[0, column, row] = total
    return _solve_linear(gram, linear) * (1 + STEEPNESS_COST * max(point[1], 0))


@compiled
def _try_move(problem: Problem, simplex: Floats, errors: Floats, worst: int, stretch: float) -> float:
    """Moves the worst corner along its line through the others' centre, if that is better. Row 4 is the trial."""
    for axis in range(3):
        centre = (simplex[0, axis] + simplex[1, axis] + simplex[2, axis] + simplex[3, axis] - simplex[worst, axis]) / 3
        simplex[4, axis] = centre + stretch * (simplex[worst, axis] - centre)
    error = _squared_error(problem, simplex[4])
    if error < errors[worst]:
        errors[worst] = error
        for axis in range(3):
            simplex[worst, axis] = simplex[4, axis]
    return error


@compiled
def _descend(problem: Problem, simplex: Floats, errors: Floats, moves: int) -> int:
    """Nelder and Mead's search, here since scipy's costs more a step than a short fit does. Returns the best corner."""
    stale = True
    for move in range(moves + 1):
        best = worst = 0
        for corner in range(4):
            if stale:
                errors[corner] = _squared_error(problem, simplex[corner])
            best = corner if errors[corner] < errors[best] else best
            worst = corner if errors[corner] > errors[worst] else worst
        if move == moves or errors[worst] - errors[best] <= TOLERANCE * abs(errors[best]):
            break
        stale, second_worst = False, errors[best]
        for corner in range(4):
            second_worst = second_worst if corner == worst else max(second_worst, errors[corner])
        reflected = _try_move(problem, simplex, errors, worst, -1.0)
        if reflected < errors[best] or reflected >= second_worst:
            before, expand = errors[worst], reflected < errors[best]
            stale = _try_move(problem, simplex, errors, worst, 2.0 if expand else 0.5) >= before and not expand
        for cell in range(12 if stale else 0):
            simplex[cell // 3, cell % 3] = (simplex[cell // 3, cell % 3] + simplex[best, cell % 3]) / 2
    return best


@entry(allocates=True)
def fit_curve(views: Floats, driver: Floats, starts: Floats, moves: int) -> Floats:
    """The PARAMETERS with the least squared error from any start. With no `moves`, the kernel is the best start's."""
    steps = len(views)
    problem = Problem(views, driver, np.zeros(steps), np.zeros((4, steps)), np.zeros((2, 4, 4)), np.zeros(3))
    simplex, errors, parameters, least = np.zeros((5, 3)), np.zeros(4), np.zeros(6), np.inf
    for start in range(len(starts)):
        for corner in range(4):
            for axis in range(3):
                simplex[corner, axis] = starts[start, axis] + (STRIDES[axis] if moves and corner == axis + 1 else 0.0)
        point = simplex[_descend(problem, simplex, errors, moves)]
        error = _squared_error(problem, point)
        if error < least:
            least = error
            parameters[0], parameters[1], parameters[2] = problem.linear[0], problem.linear[1], problem.linear[2]
            parameters[3] = _set_kernel(problem.kernel, point)
            parameters[4], parameters[5] = math.exp(point[1]), math.exp(point[2])
    return parameters
