import copy
import ctypes
import ctypes.util
import hashlib
import io
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel._operations import randomness
from ntru_accel._operations.randomness import checked_source
from support import unavailable

SEED = bytes(range(32))


def test_the_default_source_is_the_operating_system():
    assert checked_source(None) is os.urandom


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: np.random.default_rng(1), "bytes"),
        (lambda: random.Random(1), "randbytes"),
        (lambda: na.HmacDrbg(SEED), "randbytes"),
        (lambda: io.BytesIO(SEED), "read"),
        (lambda: io.BytesIO(SEED).read, "__call__"),
    ],
)
def test_kinds_of_source(make, method):
    assert checked_source(make())(20) == getattr(make(), method)(20)


def test_bad_sources():
    with pytest.raises(na.InvalidInput, match="int is neither"):
        checked_source(42)
    with pytest.raises(na.InvalidInput, match="must be bytes, not int"):
        checked_source(lambda count: count)(4)
    with pytest.raises(na.RandomnessError, match="3 bytes when asked for 4"):
        checked_source(io.BytesIO(b"abc"))(4)
    with pytest.raises(na.RandomnessError, match="5 bytes when asked for 4"):
        checked_source(lambda count: bytes(count + 1))(4)


@pytest.mark.parametrize(
    ("message", "k"),
    [
        (b"sample", "a6e3c57dd01abe90086538398355dd4c3b17aa873382b0f24d6129493d8aad60"),
        (b"test", "d16b6ae827f17175e040871a1c7ec3500192c4c92677336ec2537acaee0008e0"),
    ],
)
def test_rfc_6979_known_answers(message, k):
    """Appendix A.2.5. Its k is HMAC_DRBG's first output, seeded with the key and the digest."""
    key = bytes.fromhex("c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721")
    assert na.HmacDrbg(key, hashlib.sha256(message).digest()).randbytes(32).hex() == k


class OpenSslParameter(ctypes.Structure):
    INTEGER, TEXT, OCTETS = 2, 4, 5
    _fields_ = (
        ("key", ctypes.c_char_p),
        ("type", ctypes.c_uint),
        ("data", ctypes.c_char_p),
        ("size", ctypes.c_size_t),
        ("returned_size", ctypes.c_size_t),
    )


class OpenSslDrbg:
    """OpenSSL 3's HMAC-DRBG, whose parent is the test source that returns what it is given."""

    def __init__(self, entropy, nonce, personalization):
        self.library = ctypes.CDLL(ctypes.util.find_library("crypto"))
        if not hasattr(self.library, "EVP_RAND_fetch"):
            unavailable("OpenSSL 3 is not installed: apt install libssl3")
        self.library.EVP_RAND_fetch.restype = ctypes.c_void_p
        self.library.EVP_RAND_CTX_new.restype = ctypes.c_void_p
        self.source = self._new(b"TEST-RAND", None)
        self._set(self.source, OpenSslParameter.INTEGER, strength=bytes(ctypes.c_uint(256)))
        self._set(self.source, OpenSslParameter.OCTETS, test_entropy=entropy, test_nonce=nonce)
        self._call("instantiate", self.source, 256, 0, *self._sized(b""), None)
        self.drbg = self._new(b"HMAC-DRBG", self.source)
        self._set(self.drbg, OpenSslParameter.TEXT, mac=b"HMAC", digest=b"SHA256")
        self._call("instantiate", self.drbg, 256, 0, *self._sized(personalization), None)

    def randbytes(self, count, additional):
        output = ctypes.create_string_buffer(count)
        self._call("generate", self.drbg, *self._sized(output), 256, 0, *self._sized(additional))
        return output.raw

    def reseed(self, entropy, additional):
        self._set(self.source, OpenSslParameter.OCTETS, test_entropy=entropy)
        self._call("reseed", self.drbg, 0, None, ctypes.c_size_t(0), *self._sized(additional))

    def _new(self, name, parent):
        method = ctypes.c_void_p(self.library.EVP_RAND_fetch(None, name, None))
        return ctypes.c_void_p(self.library.EVP_RAND_CTX_new(method, parent))

    def _set(self, context, kind, **values):
        entries = [OpenSslParameter(k.encode(), kind, v, len(v)) for k, v in values.items()]
        self._call("CTX_set_params", context, (OpenSslParameter * (len(entries) + 1))(*entries))

    def _call(self, name, *arguments):
        assert getattr(self.library, f"EVP_RAND_{name}")(*arguments) == 1

    @staticmethod
    def _sized(data):
        return data, ctypes.c_size_t(len(data))


def test_equals_openssl_through_requests_and_reseeds(rng):
    seed = rng.bytes(32), rng.bytes(16), b"personal"
    ours, theirs = na.HmacDrbg(*seed), OpenSslDrbg(*seed)
    for extra in (b"", b"additional input"):
        for count in (1, 31, 32, 33, 1000, 65536):
            assert ours.randbytes(count, extra) == theirs.randbytes(count, extra)
        entropy = rng.bytes(32)
        ours.reseed(entropy, extra)
        theirs.reseed(entropy, extra)
        assert ours.randbytes(40) == theirs.randbytes(40, b"")


def test_limits():
    with pytest.raises(na.InvalidInput, match="at least 32 bytes, not 31"):
        na.HmacDrbg(SEED[:31])
    with pytest.raises(na.InvalidInput, match="at least 32 bytes"):
        na.HmacDrbg(SEED).reseed(b"")
    with pytest.raises(na.InvalidInput, match="entropy must be bytes"):
        na.HmacDrbg(64)
    for count, cause in ((-1, "0 to 65536"), (65537, "0 to 65536"), (1.0, "an integer, not float")):
        with pytest.raises(na.InvalidInput, match=cause):
            na.HmacDrbg(SEED).randbytes(count)


def test_demands_a_reseed_after_its_interval(monkeypatch):
    monkeypatch.setattr(randomness, "_RESEED_INTERVAL", 2)
    generator = na.HmacDrbg(SEED)
    for _ in range(2):
        generator.randbytes(1)
        generator.randbytes(1)
        with pytest.raises(na.RandomnessError, match="reseed"):
            generator.randbytes(1)
        generator.reseed(SEED)


def test_threads_share_out_one_sequence():
    shared, alone = na.HmacDrbg(SEED), na.HmacDrbg(SEED)
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(shared.randbytes, [2048] * 200))
    assert sorted(drawn) == sorted(alone.randbytes(2048) for _ in drawn)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_cannot_be_duplicated(duplicate):
    with pytest.raises(na.Unsupported, match="repeat"):
        duplicate(na.HmacDrbg(SEED))


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_must_reseed():
    generator = na.HmacDrbg(SEED)
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.raises(na.RandomnessError, match="fork"):
                generator.randbytes(8)
            generator.reseed(os.urandom(32))
            generator.randbytes(8)
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert generator.randbytes(8) == na.HmacDrbg(SEED).randbytes(8)
