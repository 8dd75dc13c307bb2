"""The proof that no secret changes a kernel's handshakes. docs/timing-proof.md states it.

1. Yosys turns the Verilog into gates. Only those on which a handshake depends are kept, which
   drops the datapaths.
2. What remains still holds secrets, because headers and payloads share the way in. A simulation of
   some calls, the rehearsal, guesses which bits of state they change. It runs the very gates that
   are proved, and must take the emulator's clocks, so the proof is not vacuous.
3. Two copies share all other bits, each with an assertion that both would give it the same next
   value. Stages and FIFOs that no secret reaches become signals that may do anything. The decoder's
   flag for an index out of range is held at zero, since that ends a call early.
4. ABC's `pdr` finds an inductive invariant under which no assertion fails and no handshake differs.

A failure names the handshake or register that may differ. If that register holds secrets
harmlessly, add a call that shows this to its subject in subjects.py.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from handshakes.miters import START_CLOCKS, AnyCalls, OneCall, bits_of

_RUNS = 64  # Simulated side by side. The first has no stalls.
_LONGEST_CALL = 100_000


@dataclass(frozen=True)
class Rehearsal:
    """What a simulation of one call showed, with random secrets and stalls."""

    clocks: int  # Until `done`, without stalls.
    changed: set  # The latches that the secrets changed.
    secret_header: bool  # Whether the kernel took a secret for a header.
    leaked: bool  # Whether a handshake differed.


def rehearse(core, parser, traffic):
    """A word of payload is all random here, as it is in the proof, whether that is valid or not."""
    secret = traffic.secret.copy()
    secret[:-1][secret[:-1].any(axis=1)] = ~np.uint64(0)
    miter, rng = OneCall(core, parser, replace(traffic, secret=secret)), np.random.default_rng(0)
    places = {node: place for place, node in enumerate(miter.inputs)}
    stalls = [places[node] for node in miter.stalls]
    secrets = [places[node] for copy in miter.secrets for node in copy]
    stall_chances = rng.choice([0, 0.2, 0.6], (len(stalls), _RUNS))
    stall_chances[:, 0] = 0
    densities = rng.choice([0, 0.03, 0.15, 0.5, 0.9], (2, _RUNS)).repeat(len(secrets) // 2, axis=0)

    def drawn(chances):
        return np.packbits(rng.random(chances.shape) < chances, 1, "little").view("<u8")[:, 0]

    def stimulus():
        rows = rng.integers(1 << 64, size=len(places), dtype=np.uint64)
        rows[stalls], rows[secrets] = drawn(stall_chances), drawn(densities)
        return rows

    first, second = (np.array([state[latch] for latch in core.next]) for state in miter.states)
    differed, secret_header, leaked = np.zeros(len(first), bool), False, False
    for clock, values in zip(
        range(-START_CLOCKS, _LONGEST_CALL), miter.simulate(stimulus), strict=False
    ):
        differed |= values[first] != values[second]
        secret_header |= values[miter.secret_header] != 0
        leaked |= values[list(miter.faults.values())].any()
        if values[miter.done] & np.uint64(1):
            changed = set(itertools.compress(core.next, differed))
            return Rehearsal(clock, changed, secret_header, leaked)
    raise AssertionError("the call never ends")


def prove(core, parser, changed, *, expect_fault=False):
    """None if the handshakes agree for ever, or else the name of what may differ.

    `changed` is a guess at the latches that secrets change. A wrong one can only fail the proof.
    With `expect_fault`, ABC unrolls the circuit instead, which finds one sooner but proves nothing.
    """
    shared = core.next.keys() - changed
    suspects = [*AnyCalls(core, parser, shared).faults, *(core.names[latch] for latch in changed)]
    reached = set(map(_owner, suspects))
    ignored = {latch for latch in shared if _owner(core.names[latch]) not in reached}
    miter = AnyCalls(core, parser, shared, ignored)
    answer = miter.check(list(miter.faults.values()), "bmc3" if expect_fault else "pdr")
    return None if answer == "proved" else list(miter.faults)[answer[0]]


def find_leak(core, parser, traffic, clocks):
    """Two calls that differ only in secrets, yet in a handshake within `clocks`; or None."""
    miter = OneCall(core, parser, traffic, steady=True)
    answer = miter.check(list(miter.faults.values()), f"bmc3 -F {START_CLOCKS + clocks}")
    if answer in ("proved", "open"):
        return None
    rows = (np.array([row.get(node, 0) for node in miter.inputs], np.uint64) for row in answer[1])
    clocked = itertools.islice(miter.simulate(lambda: next(rows)), len(answer[1]))
    taken = [values[miter.secrets] & 1 for values in clocked if int(values[miter.taken]) & 1]
    chosen = np.zeros((2, *bits_of(traffic.secret).shape), np.uint8)
    chosen[:, : len(taken)] = np.swapaxes(taken[: chosen.shape[1]], 0, 1)
    secrets = np.packbits(chosen, axis=-1, bitorder="little").view("<u8")
    return traffic.commands & ~traffic.secret | secrets & traffic.secret


def _owner(name):
    """The stage or FIFO."""
    return name.rpartition(".")[0]
