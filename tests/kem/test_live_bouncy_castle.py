"""Keys and ciphertexts in both directions."""

import pytest

import bouncy_castle
from ntru_accel import kem
from support import unavailable


@pytest.fixture(scope="module")
def theirs():
    jar = bouncy_castle.find_jar()
    if jar is None:
        unavailable(bouncy_castle.REMEDY)
    with bouncy_castle.running(jar) as ask:

        def call(command, name, *arguments):
            return list(map(bytes.fromhex, ask(command, name, *(each.hex() for each in arguments))))

        yield call


@pytest.mark.parametrize("maker", ["ours", "theirs"])
def test_both_ways(name, maker, theirs, rng):
    if maker == "ours":
        key = kem.PrivateKey.generate(name, rng=rng)
        public_bytes, private_bytes = key.public_key().to_bytes(), key.to_bytes()
    else:
        public_bytes, private_bytes = theirs("keygen", name)
    public = kem.PublicKey.from_bytes(public_bytes, name)
    private = kem.PrivateKey.from_bytes(private_bytes, name)
    assert private.public_key() == public

    ciphertexts, secrets = zip(
        *(theirs("encapsulate", name, public_bytes) for _ in range(9)), strict=True
    )
    assert private.decapsulate_batch(ciphertexts) == list(secrets)
    for ciphertext, secret in zip(*public.encapsulate_batch(9, rng=rng), strict=True):
        assert theirs("decapsulate", name, private_bytes, ciphertext) == [secret]
    for damaged in (rng.bytes(len(ciphertext)), bytes([ciphertext[0] ^ 4]) + ciphertext[1:]):
        assert theirs("decapsulate", name, private_bytes, damaged) == [private.decapsulate(damaged)]


@pytest.mark.parametrize("form", ["der", "pem"])
def test_it_reads_our_containers(name, form, theirs, rng):
    private = kem.PrivateKey.generate(name, rng=rng)
    pair = private.public_key(), private
    expected = [key.to_bytes(each) for each in ("raw", "der") for key in pair]
    assert theirs(form, name, *(key.to_bytes(form) for key in pair)) == expected
