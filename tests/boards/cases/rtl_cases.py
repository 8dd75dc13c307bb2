"""The Verilated RTL behind a runtime. Its library is built outside, where clang is installed."""

import os

from shared_cases import check

from ntru_accel import sves


def test_products_and_sves_on_the_rtl(rig, rng):
    device = rig.open(bitstream=rig.build("sparse-16", library=os.environ["RTL_LIBRARY"]))
    check(device, rng)
    key = sves.PrivateKey.generate("EES443EP1")
    assert key.decrypt(key.public_key().encrypt(b"gates", device=device), device=device) == b"gates"
