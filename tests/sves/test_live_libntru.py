"""Debian's libntru, which is built without the product-form sets."""

import random
from ctypes import byref

import pytest

from libntru import Libntru
from ntru_accel import sves
from ntru_accel._operations.sves.parameters import SETS, Q

TERNARY_SETS = [parameters for parameters in SETS if not parameters.is_product_form]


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
