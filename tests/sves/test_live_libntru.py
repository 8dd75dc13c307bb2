"""Debian's libntru, through ctypes. It is built without the product-form sets."""

import ctypes
import random
from ctypes import byref, c_char_p, c_uint8, c_uint16, c_void_p

import pytest

from ntru_accel import sves
from ntru_accel.sves._parameters import SETS, Q
from support import unavailable

TERNARY_SETS = [parameters for parameters in SETS if not parameters.is_product_form]

# libntru's NtruEncKeyPair is a private key, then a public key, in this build at this offset.
PUBLIC_KEY_OFFSET = 2006
KEY_PAIR_ROOM = 1 << 14

Generate = ctypes.CFUNCTYPE(c_uint8, c_void_p, c_uint16, c_void_p)


class EncParams(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 11),
        *[(name, c_uint16) for name in ("n", "q")],
        ("product_form", c_uint8),
        *[(name, c_uint16) for name in ("df1", "df2", "df3", "dg", "dm0", "db", "c")],
        *[(name, c_uint16) for name in ("calls_r", "calls_mask")],
        ("hash_seed", c_uint8),
        ("oid", c_uint8 * 3),
        ("hashes", c_void_p * 3),
        *[(name, c_uint16) for name in ("digest_size", "pklen")],
    )


class RandGen(ctypes.Structure):
    _fields_ = (("init", c_void_p), ("generate", Generate), ("release", c_void_p))


class RandContext(ctypes.Structure):
    _fields_ = (
        ("generator", ctypes.POINTER(RandGen)),
        ("seed", c_char_p),
        ("seed_size", c_uint16),
        ("state", c_void_p),
    )


def random_context(seed):
    source = random.Random(seed)

    def generate(buffer, count, _context):
        ctypes.memmove(buffer, source.randbytes(count), count)
        return 1

    return RandContext(ctypes.pointer(RandGen(generate=Generate(generate))))


class Libntru:
    """The library, with one parameter set and one key pair."""

    def __init__(self, name):
        try:
            self.library = ctypes.CDLL("libntru-0.5.so")
        except OSError:
            unavailable("libntru is not installed: apt install libntru-0.5")
        self.params = EncParams.in_dll(self.library, name)
        self.pair = ctypes.create_string_buffer(KEY_PAIR_ROOM)
        self.public = byref(self.pair, PUBLIC_KEY_OFFSET)

    def call(self, name, *arguments, returns=c_uint8):
        function = getattr(self.library, f"ntru_{name}")
        function.restype = returns
        return function(*arguments)

    def size(self, name):
        return self.call(name, byref(self.params), returns=c_uint16)

    def generate(self, seed):
        context = random_context(seed)
        assert self.call("gen_key_pair", byref(self.params), self.pair, byref(context)) == 0
        private = ctypes.create_string_buffer(self.size("priv_len"))
        public = ctypes.create_string_buffer(self.size("pub_len"))
        self.call("export_priv", self.pair, private)
        self.call("export_pub", self.public, public)
        return private.raw, public.raw

    def load(self, key):
        self.call("import_priv", key.to_bytes(), self.pair)
        self.call("import_pub", key.public_key().to_bytes(), self.public)

    def encrypt(self, message, seed):
        ciphertext = ctypes.create_string_buffer(self.size("enc_len"))
        context = random_context(seed)
        arguments = message, len(message), self.public, byref(self.params), byref(context)
        assert self.call("encrypt", *arguments, ciphertext) == 0
        return ciphertext.raw

    def decrypt(self, ciphertext):
        message, size = ctypes.create_string_buffer(256), c_uint16()
        arguments = ciphertext, self.pair, byref(self.params)
        assert self.call("decrypt", *arguments, message, byref(size)) == 0
        return message.raw[: size.value]


@pytest.fixture(params=TERNARY_SETS, ids=lambda parameters: parameters.name)
def parameters(request):
    return request.param


def test_our_table_equals_its_constants(parameters, key_for):
    libntru, key = Libntru(parameters.name), key_for(parameters.name)
    theirs = libntru.params
    assert (theirs.n, theirs.q, (theirs.df1,)) == (parameters.n, Q, parameters.d)
    assert (theirs.dg, theirs.dm0) == (parameters.dg, parameters.dm0)
    assert (theirs.db, theirs.pklen // 8) == (parameters.db, parameters.db // 8)
    assert (theirs.c, theirs.calls_r) == (parameters.c, parameters.index_blocks)
    assert (theirs.calls_mask, bytes(theirs.oid)) == (parameters.mask_blocks, parameters.oid)
    assert theirs.digest_size == {"sha1": 20, "sha256": 32}[parameters.hash_name]
    assert libntru.call("max_msg_len", byref(theirs)) == key.max_message_size
    assert libntru.size("enc_len") == key.ciphertext_size
    assert libntru.size("pub_len") == key.public_key_size
    assert libntru.size("priv_len") == key.private_key_size


@pytest.mark.parametrize("key_maker", ["libntru", "us"])
def test_each_reads_what_the_other_writes(parameters, key_maker, key_for, device, rng):
    libntru = Libntru(parameters.name)
    if key_maker == "libntru":
        key = sves.PrivateKey.from_bytes(*libntru.generate(seed=1))
    else:
        key = key_for(parameters.name)
        libntru.load(key)
    public = key.public_key()
    messages = [rng.bytes(size) for size in (0, 1, 32, key.max_message_size)]

    theirs = [libntru.encrypt(message, seed) for seed, message in enumerate(messages)]
    assert key.decrypt_batch(theirs, device=device) == messages
    ours = public.encrypt_batch(messages, device=device, rng=rng)
    assert [libntru.decrypt(ciphertext) for ciphertext in ours] == messages
    for seed, message in enumerate(messages):
        assert public.encrypt(message, device=device, rng=random.Random(seed)) == theirs[seed]
