"""NIST's known-answer records for a KEM: their generator, and the digest of their files."""

import ctypes
import hashlib

from ntru_accel import kem
from ntru_accel._tools.hashes import _libraries

FIELDS = ("seed", "pk", "sk", "ct", "ss")

# Python's own OpenSSL, so that a board or a GPU host needs nothing more to run the known answers.
_OPENSSL = next(each for each in _libraries() if hasattr(each, "AES_encrypt"))


class CtrDrbg:
    """AES-256 CTR_DRBG without a derivation function (SP 800-90A), for use as `rng=`."""

    def __init__(self, seed):
        self._key, self._counter = bytes(32), 0
        self._update(seed)

    def __call__(self, count):
        drawn = self._stream(count)
        self._update(bytes(48))
        return drawn

    def _stream(self, count):
        schedule, block = ctypes.create_string_buffer(512), ctypes.create_string_buffer(16)
        _OPENSSL.AES_set_encrypt_key(self._key, 256, schedule)
        blocks = []
        for _ in range(0, count, 16):
            self._counter = (self._counter + 1) % 2**128
            _OPENSSL.AES_encrypt(self._counter.to_bytes(16, "big"), block, schedule)
            blocks.append(block.raw)
        return b"".join(blocks)[:count]

    def _update(self, data):
        state = bytes(a ^ b for a, b in zip(self._stream(48), data, strict=True))
        self._key, self._counter = state[:32], int.from_bytes(state[32:], "big")


def seeds(count):
    generator = CtrDrbg(bytes(range(48)))
    return [generator(48) for _ in range(count)]


def record_from(name, seed, device):
    """Run all three operations."""
    rng = CtrDrbg(seed)
    private = kem.PrivateKey.generate(name, device=device, rng=rng)
    public = private.public_key()
    sent = public.encapsulate(device=device, rng=rng)
    assert private.decapsulate(sent.ciphertext, device=device) == sent.secret
    return dict(zip(FIELDS, (seed, public.to_bytes(), private.to_bytes(), *sent), strict=True))


def file_digest(name, records):
    """The SHA-256 of the .rsp file that holds these records."""
    text = f"# {name}\n\n"
    for count, record in enumerate(records):
        lines = "".join(f"{field} = {record[field].hex().upper()}\n" for field in FIELDS)
        text += f"count = {count}\n{lines}\n"
    return hashlib.sha256(text.encode()).hexdigest()
