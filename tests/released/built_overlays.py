"""Work for each kind of overlay, whose calls and results a release records for later ones.

`python tests/released/built_overlays.py FILE` records the emulator of the package that it imports.
"""

import json
import sys
from pathlib import Path

import numpy as np

import ntru_accel as na
from ntru_accel import sves
from ntru_accel._hardware.calls import Call
from ntru_accel._runtime import backend_of

RINGS = {"sparse-16": 43, "sparse-256x2": 43, "rotor-251-s4": 251, "mac-701": 43, "sves-64": 43}
RINGS["rotor-509"] = 509  # It was a ring in protocol 1, and is a filter since.
SETS = ("EES443EP1", "EES743EP1")


def outcomes(device, name, keys):
    """What the device gives for the work of that overlay."""
    n, q = RINGS[name], 128
    dense = (7 * np.arange(2 * n) ** 2 + 3).reshape(2, n) % q
    r = na.Sparse([[1, 17], [2, 40]], [[5], [0]])
    found = [device.convolve(dense[0], r, q, dense % 3 - 1), device.convolve(dense, r, q, dense[1])]
    if not name.startswith("rotor"):
        found.append(device.convolve(dense, na.ProductForm(r, r, na.Sparse([], [4])), q))
    if name.startswith("sves"):
        for public, private in keys:
            public = sves.PublicKey.from_bytes(bytes.fromhex(public))
            key = sves.PrivateKey.from_bytes(bytes.fromhex(private), public)
            ciphertext = public.encrypt(b"kept", device=device, rng=np.random.default_rng(1))
            found += [bytearray(ciphertext), bytearray(key.decrypt(ciphertext, device=device))]
    return [np.asarray(each).tolist() for each in found]


def record(name, keys):
    calls = {}
    with na.open("emu", name) as emulator:

        def exchange(commands, result_words):
            words = np.frombuffer(commands, np.uint16).reshape(-1, emulator.overlay.bus_bits // 16)
            (reply,) = backend_of(emulator).transport.exchange([Call(words, result_words, 1 << 20)])
            calls[commands.hex()] = reply.results.tobytes().hex()
            return bytearray(reply.results)

        outcomes(na.connect(name, exchange, allow_variable_time=True), name, keys)
    return calls


if __name__ == "__main__":
    pairs = [sves.PrivateKey.generate(name, rng=np.random.default_rng(0)) for name in SETS]
    keys = [[key.public_key().to_bytes().hex(), key.to_bytes().hex()] for key in pairs]
    recording = {"keys": keys, "calls": {name: record(name, keys) for name in RINGS}}
    Path(sys.argv[1]).write_text(json.dumps(recording, indent=1) + "\n")
