"""libntru through ctypes: Debian's build, unless another is named."""

import ctypes
import random
from ctypes import byref, c_char_p, c_uint8, c_uint16, c_void_p

from support import unavailable

# libntru's NtruEncKeyPair is a private key, then a public key, at an offset that follows from
# whether the build has the product-form sets.
PUBLIC_KEY_OFFSETS = {False: 2006, True: 6012}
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

    def __init__(self, name, path="libntru-0.5.so"):
        try:
            self.library = ctypes.CDLL(path)
        except OSError:
            unavailable("libntru is not installed: apt install libntru-0.5")
        self.params = EncParams.in_dll(self.library, name)
        self.pair = ctypes.create_string_buffer(KEY_PAIR_ROOM)
        self.public = byref(self.pair, PUBLIC_KEY_OFFSETS[hasattr(self.library, "EES743EP1")])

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
