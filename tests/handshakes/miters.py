"""Two copies of a core side by side, with the same stalls and with secrets of their own."""

import itertools
from dataclasses import dataclass

import numpy as np

from handshakes.circuit import FALSE, TRUE, Circuit
from ntru_accel._hardware.protocol import SHELL

START_CLOCKS = 2  # One to put anything in every register and RAM, and one of reset.


@dataclass(frozen=True)
class Parser:
    """The registers of the stage that reads the commands."""

    word: str
    present: str
    in_payload: str  # Zero while it waits for a header.


@dataclass(frozen=True)
class Traffic:
    """A call, in 64-bit limbs. Each 1 in `secret` marks a bit of `commands` that is free."""

    commands: np.ndarray
    secret: np.ndarray
    result_words: int


class Miter(Circuit):
    """The copies have one latch for each of the core's in `shared`, and a fault is raised if they
    would give it different values. So nothing is assumed: up to the first fault, the circuit is the
    one without sharing. Those in `ignored` are anything in every clock, but the same in both.
    """

    def __init__(self, core, parser, shared=(), ignored=()):
        super().__init__()
        started, self.running = self.latch(), self.latch()
        self.next |= {started: TRUE, self.running: started}
        self._core, self._parser = core, parser
        common = {latch: self.input() if latch in ignored else self.latch() for latch in shared}
        self.states = [
            {latch: common.get(latch) or self.latch() for latch in core.next} for _ in range(2)
        ]
        first, second = (self._copy(state, ports) for state, ports in self._connect())
        self.handshakes = {name: first(literal) for name, literal in core.handshakes.items()}

        self.faults = {
            name: self.both(self.running, self.differ(first(literal), second(literal)))
            for name, literal in core.handshakes.items()
        }
        for latch, literal in core.next.items():
            if latch in common:
                differs = self.differ(first(literal), second(literal))
                self.faults[core.names[latch]] = self.both(started, differs)
            if latch not in ignored:
                leftover = self._anything()
                self.next[self.states[1][latch]] = self.mux(started, second(literal), leftover)
                self.next[self.states[0][latch]] = self.mux(started, first(literal), leftover)
        self.faults = {name: fault for name, fault in self.faults.items() if fault != FALSE}

    def _anything(self):
        return self.input()

    def _connect(self):
        """What each copy sees in its latches, and at its input ports."""
        raise NotImplementedError

    def _copy(self, state, ports):
        given = {"clk": [FALSE], "rst": [self.running ^ 1], **ports}
        pins = (zip(pins, given[name], strict=True) for name, pins in self._core.ports.items())
        return self.include(self._core, state | dict(itertools.chain(*pins)))

    def _header_bits(self):
        """Each latch of the parser's word, and when it holds a public bit of a header.

        The bits above 64 count for nothing, and END's checksum follows from the secrets.
        """
        state, register = self.states[0], self._core.register
        word = register(self._parser.word)
        (present,) = register(self._parser.present).values()
        payload = self.any(state[bit] for bit in register(self._parser.in_payload).values())
        header = self.both(state[present], payload ^ 1)
        is_end = self.equals([state[word[bit]] for bit in range(8)], SHELL.enums["opcode"]["end"])
        return {
            latch: header if bit < 32 else self.both(header, is_end ^ 1)
            for bit, latch in word.items()
            if bit < 64
        }


class AnyCalls(Miter):
    """Any two streams of one length that agree wherever the kernel takes a word for a header."""

    def _connect(self):
        public = {
            name: [self.input() for _ in pins]
            for name, pins in self._core.ports.items()
            if name not in ("clk", "rst")
        }
        *data, end = public["commands_data"]
        first, second = self.states
        agreed = {
            latch: self.mux(is_public, first[latch], second[latch])
            for latch, is_public in self._header_bits().items()
        }
        other = {"commands_data": [*(self.input() for _ in data), end]}
        return (first, public), (second | agreed, public | other)


class OneCall(Miter):
    """A host sends both copies one call, with any secrets. `steady` allows it no stall."""

    def __init__(self, core, parser, traffic, *, steady=False):
        self._traffic, self._steady = traffic, steady
        super().__init__(core, parser)
        self.done = self.both(self.running, self.handshakes["done"])
        self.taken = carry = self.both(self._offers, self.handshakes["commands_ready"])
        for bit in self._cursor:
            self.next[bit], carry = self.differ(bit, carry), self.both(bit, carry)
        accepted = self.both(self._counts, self.handshakes["result_count_ready"])
        self.next[self._counted] = self.any([self._counted, accepted])

        first, second = self.states
        self.secret_header = self.any(
            self.all([self.running, is_public, self.differ(first[latch], second[latch])])
            for latch, is_public in self._header_bits().items()
        )

    def _anything(self):
        return FALSE if self._steady else self.input()

    def _connect(self):
        words, secret = bits_of(self._traffic.commands), bits_of(self._traffic.secret)
        self._counted = self.latch()
        self._cursor = [self.latch() for _ in range((len(words) + 1).bit_length())]
        *at_word, at_end, finished = (self.equals(self._cursor, at) for at in range(len(words) + 2))
        self.stalls = [self._anything() for _ in range(3)]
        self._offers = self.all([self.running, self.stalls[0] ^ 1, finished ^ 1])
        self._counts = self.all([self.running, self.stalls[1] ^ 1, self._counted ^ 1])
        public = {
            "commands_valid": [self._offers],
            "result_count_valid": [self._counts],
            "result_count_data": [self._traffic.result_words >> bit & 1 for bit in range(32)],
            "results_ready": [self.stalls[2] ^ 1],
        }

        def at_cursor(table):
            return [self.any(itertools.compress(at_word, column)) for column in table.T]

        self.secrets = [[self.input() for _ in words.T] for _ in self.states]
        for state, secrets in zip(self.states, self.secrets, strict=True):
            data = map(self.mux, at_cursor(secret), secrets, at_cursor(words))
            yield state, public | {"commands_data": [*data, at_end]}


def bits_of(limbs):
    return np.unpackbits(limbs.view(np.uint8), axis=1, bitorder="little")
