"""Eight more loops, in the form of program_workloads.py, that check what was tuned on those."""

from typing import Any

from program_workloads import F64, State, Workloads, grid, neighbours


def put(x: Any, index: Any, value: Any) -> Any:
    """`x[index] = value`, which JAX spells otherwise."""
    if hasattr(x, "at") and not callable(x.at):
        return x.at[index].set(value)
    x[index] = value
    return x


def clipped_rmsprop(xp: Any, weights: Any, targets: Any, power: Any) -> State:
    gradient = weights - targets + 0.01 * xp.sign(weights)
    gradient = gradient / (1 + xp.sqrt(xp.mean(gradient * gradient)))
    power = 0.9 * power + 0.1 * gradient * gradient
    return weights - 0.01 * xp.clip(gradient / xp.sqrt(power), -1, 1), targets, power


def power_iteration(xp: Any, v: Any, potential: Any) -> State:
    w = neighbours(xp, v) + potential * v
    return w / xp.sqrt(xp.sum(w * w)), potential


def bouncing_particles(xp: Any, position: Any, velocity: Any) -> State:
    speed = xp.sqrt(xp.sum(velocity * velocity, axis=1, keepdims=True))
    velocity = velocity - 0.01 * speed * velocity
    position = position + 0.05 * velocity
    outside = xp.abs(position - 1) > 0.5
    return xp.clip(position, 0.5, 1.5), xp.where(outside, -velocity, velocity)


def heat_in_place(xp: Any, u: Any) -> State:
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    u = put(u, (slice(1, -1), slice(1, -1)), 0.2 * (around + u[1:-1, 1:-1]))
    return (put(u, 0, u[1]),)


def maxwell_in_place(xp: Any, ez: Any, hx: Any, hy: Any) -> State:
    every, head, tail = slice(None), slice(-1), slice(1, None)
    hx = put(hx, (every, head), hx[:, :-1] - 0.5 * (ez[:, 1:] - ez[:, :-1]))
    hy = put(hy, head, hy[:-1] + 0.5 * (ez[1:] - ez[:-1]))
    curl = (hy[1:, 1:] - hy[:-1, 1:]) - (hx[1:, 1:] - hx[1:, :-1])
    return put(ez, (tail, tail), ez[1:, 1:] + 0.5 * curl), hx, hy


def watched_jacobi(xp: Any, u: Any, load: Any, _change: Any) -> State:
    following = (neighbours(xp, u) + load) / 4.5
    return following, load, xp.max(xp.abs(following - u))


def sinkhorn(xp: Any, coupling: Any) -> State:
    coupling = coupling / xp.sum(coupling, axis=1, keepdims=True)
    return (coupling / xp.sum(coupling, axis=0, keepdims=True),)


def random_walk(xp: Any, seeds: Any, position: Any) -> State:
    seeds = (seeds * 1103 + 12345) & 0xFFFFF
    noise = xp.astype(seeds >> 4, xp.float32) / 32768 - 1
    return seeds, position - 0.05 * xp.sin(position) + 0.1 * noise


WORKLOADS: Workloads = {
    "clipped_rmsprop": ([grid()] * 3, clipped_rmsprop),
    "power_iteration": ([grid(F64)] * 2, power_iteration),
    "bouncing_particles": ([(lambda s: (s * s // 4, 3), "float32")] * 2, bouncing_particles),
    "heat_in_place": ([grid(F64)], heat_in_place),
    "maxwell_in_place": ([grid()] * 3, maxwell_in_place),
    "watched_jacobi": ([grid(), grid(), (lambda s: (), "float32")], watched_jacobi),
    "sinkhorn": ([grid()], sinkhorn),
    "random_walk": ([grid("int32"), grid()], random_walk),
}
# Python reads the last of their state, a scalar, after each step.
WATCHED = {"watched_jacobi"}
# Their steps write to their state.
WRITING = {"heat_in_place", "maxwell_in_place"}
