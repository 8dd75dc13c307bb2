"""The kernels that the proof is run on, and calls to rehearse on them."""

import shutil
from dataclasses import dataclass

import numpy as np

from handshakes import proof
from handshakes.core import Core
from handshakes.miters import Parser, Traffic
from lowering.harness import compile_native, run
from ntru_accel._flows import emulator, verilog
from ntru_accel._flows.design import design_header
from ntru_accel._hardware import calls, engine_of, from_table
from ntru_accel._hardware.engines.kem.commands import WORD_BYTES, Sizes
from ntru_accel._operations.product import Centre, Product
from ntru_accel._support.paths import HLS
from support import random_dense, random_multiplier

_SAMPLES = 40  # A secret bit is the same in all of them with a chance of 2^-39.
_ROWS = 2
_DRAIN_CLOCKS = 2  # From `done` until the last result has left its FIFO.
_CHECKSUM = np.uint64(0xFFFFFFFF << 32)


def _parser(stage, in_payload):
    return Parser(
        *(f"{stage}.{name}_q" for name in ("beat_token_word", "beat_present", in_payload))
    )


@dataclass(frozen=True)
class Subject:
    header: str  # design.hpp
    parser: Parser
    traffic: list[Traffic]
    bad_secret: str | None = None  # A register that ends a call whose secrets are malformed.


class Kernel:
    """A subject as the emulator runs it, and as Yosys reads its Verilog."""

    def __init__(self, folder, subject, planted=None):
        """`planted` is a file of hls/, a text in it, and what replaces that."""
        self._subject, header = subject, subject.header
        if planted:
            name, old, new = planted
            path = shutil.copytree(HLS, folder / "hls") / name
            assert path.read_text().count(old) == 1
            path.write_text(path.read_text().replace(old, new))
            header = header.replace('#include "', '#include "hls/')
        self._native = compile_native(folder, header)
        netlist = emulator.read_netlist(self._native, "the proof")
        sources = verilog.write_graph(folder / "design.hpp", netlist, folder)
        self.core = Core(sources, subject.bad_secret)
        self.rehearsals = [self._rehearse(traffic) for traffic in subject.traffic]
        self.leaked = any(each.leaked for each in self.rehearsals)
        # A call that opens with END takes its checksum for the fields of a header.
        last = subject.traffic[-1]
        unsound = proof.rehearse(
            self.core, subject.parser, Traffic(last.commands[-1:], last.secret[-1:], 1)
        )
        self.changed = unsound.changed.union(*(each.changed for each in self.rehearsals))

    def _rehearse(self, traffic):
        """The circuit must run a sound call as the emulator does, or its proof means nothing."""
        rehearsal = proof.rehearse(self.core, self._subject.parser, traffic)
        if not rehearsal.leaked:  # Or the two copies fall out of step.
            assert rehearsal.clocks + _DRAIN_CLOCKS == self._emulate(traffic.commands, traffic)
            assert not rehearsal.secret_header
        return rehearsal

    def _emulate(self, commands, traffic):
        sealed = commands.copy()
        sealed[-1, 0] &= ~_CHECKSUM
        calls.seal(sealed.view(np.uint16))
        results, clocks, error = run(self._native, sealed, traffic.result_words)
        assert (error, calls.status_of(results.view(np.uint16))) == ("", "ok")
        return clocks

    def prove(self):
        return proof.prove(self.core, self._subject.parser, self.changed, expect_fault=self.leaked)

    def leaking_clocks(self):
        """The emulator's, for two sound calls that ABC chose, which differ only in secrets."""
        traffic, bound = self._subject.traffic[0], 2 * self.rehearsals[0].clocks
        pair = proof.find_leak(self.core, self._subject.parser, traffic, bound)
        return [self._emulate(commands, traffic) for commands in pair]


def products(overlay, n, *shapes, rows=_ROWS):
    """Each shape is the weights of r. The secrets are what differs between calls: h, r and m."""
    rng, engine, q = np.random.default_rng(0), engine_of(overlay), 1 << overlay.coefficient_bits

    def traffic(weights, keys, **finishing):
        def call():
            h, r = random_dense(rng, n, keys, q), random_multiplier(rng, n, weights, rows)
            product = Product.checked(h, r, q, random_dense(rng, n, rows, q), **finishing)
            return engine.batch(product).call(slice(0, rows))

        samples = [call() for _ in range(_SAMPLES)]
        words = np.array([each.commands.view(np.uint64) for each in samples])
        return Traffic(words[0], np.bitwise_or.reduce(words ^ words[0]), samples[0].result_words)

    decrypting = {"triple": True, "centre": Centre.HALF_POSITIVE}
    each = [traffic(weights, None) for weights in shapes] + [
        traffic(shapes[-1], rows, **decrypting)
    ]
    parser = _parser("decoder_stage", "phase")
    return Subject(design_header(overlay), parser, each, "decoder_stage.flaws_entries_q")


def whole_kem(parameters, folds=1):
    """The set may be a toy. It encapsulates with one key, and decapsulates with one for each."""
    overlay = from_table("kem", {"engine": "kem", "parameter_set": "ntruhrss701"})
    engine = engine_of(overlay)
    design = f"kem::Design<{parameters.n}, {parameters.bits}, {parameters.weight}, {folds}>"

    def traffic(kind, keys):
        sizes = Sizes.of(parameters, decapsulating=kind == "decapsulate")
        payload = (keys * sizes.key + _ROWS * sizes.data) // WORD_BYTES
        fields = {"key_each": keys > 1, "set_n": parameters.n, "records": _ROWS}
        commands, secret = np.zeros((2, payload + 2, 1), np.uint64)
        commands[0] = engine.wire.header(kind, engine.slots, **fields).view(np.uint64)
        commands[-1] = engine.wire.header("end", engine.slots).view(np.uint64)
        secret[1:-1], secret[-1] = ~np.uint64(0), _CHECKSUM
        return Traffic(commands, secret, _ROWS * sizes.result // WORD_BYTES + 1)

    return Subject(
        design_header(overlay).replace(engine.cpp_design(), design),
        _parser("input_graph.parser_stage", "in_records"),
        [traffic("encapsulate", 1), traffic("decapsulate", _ROWS)],
    )
