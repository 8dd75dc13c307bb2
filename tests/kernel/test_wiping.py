"""Neither the words of a call nor the emulator's memories keep a secret."""

import random
import re

import pytest

from kem_cases import decapsulation
from native.test_wiping import memory_after
from ntru_accel import kem, sves
from ntru_accel._hardware.engines.products.commands import entry_blocks
from ntru_accel._operations.kem import filter_keys
from ntru_accel._operations.operation import Host

COUNT, SIZE = 40, 60
WORK = f"""
    public = sves.PublicKey.from_bytes(read("public"))
    key = sves.PrivateKey.from_bytes(read("key"), public)
    messages = lines("plain", [{SIZE}] * {COUNT})
    forget(key.decrypt_batch(public.encrypt_batch(messages, device=device), device=device))
    forget(messages)
"""


@pytest.mark.parametrize("overlay", ["sparse-64", "sves-64"])
def test_no_plaintext_or_key_stays(overlay, tmp_path):
    source = random.Random(3)
    key = sves.PrivateKey.generate("EES743EP1", rng=source)
    mark = source.randbytes(12)
    (tmp_path / "key").write_bytes(key.to_bytes())
    (tmp_path / "public").write_bytes(key.public_key().to_bytes())
    (tmp_path / "plain").write_bytes(mark * (COUNT * SIZE // len(mark)))
    secrets = [mark, *(block.tobytes() for block in entry_blocks(key._secret.factors[0]))]
    patterns = [*map(re.escape, secrets)]
    # In the emulator's FIFOs and RAMs each byte has a cell of its own.
    patterns += [(b".{%d}" % gap).join(b"\\x%02x" % byte for byte in mark) for gap in (5, 15)]

    def copies(mode):
        memory = memory_after(WORK, f'na.open("emu", "{overlay}")', tmp_path, mode)
        return [len(re.findall(pattern, memory, re.DOTALL)) for pattern in patterns]

    assert copies("wiping") == [0] * len(patterns)
    assert any(copies("leaky"))


def test_no_key_or_shared_secret_of_the_kem_stays(tmp_path):
    key = kem.PrivateKey.generate("ntruhrss701", rng=random.Random(3))
    sent = key.public_key().encapsulate_batch(8)
    (tmp_path / "key").write_bytes(key.to_bytes())
    (tmp_path / "sealed").write_bytes(b"".join(sent.ciphertexts))
    work = """
    data = read("key")
    key = kem.PrivateKey.from_bytes(data)
    forget([data, *key.decapsulate_batch(lines("sealed", [1138] * 8), device=device)])
"""
    derived = filter_keys.derive(decapsulation([key], sent.ciphertexts), Host.NATIVE).tobytes()
    secrets = [derived[100:132], key.to_bytes()[-32:], *sent.secrets]

    def copies(mode):
        memory = memory_after(work, 'na.open("emu", "kem-701")', tmp_path, mode)
        return [memory.count(secret) for secret in secrets]

    assert copies("wiping") == [0] * len(secrets)
    assert any(copies("leaky"))


def test_no_result_stays_that_was_read_from_a_boards_buffer(tmp_path):
    secret = random.Random(3).randbytes(32)
    (tmp_path / "results").write_bytes(secret * 1000)
    work = """
    from ntru_accel._targets.buffers import Buffer
    class Plain(Buffer):
        _flush = _invalidate = _free = lambda *_: None
    data = read("results")
    buffer = Plain(np.frombuffer(data, np.uint8))
    buffer.read(len(data))
    forget([data])
"""
    assert secret not in memory_after(work, 'na.open("numpy")', tmp_path)
    assert secret in memory_after(work, 'na.open("numpy")', tmp_path, "leaky")
