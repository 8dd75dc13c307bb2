"""Neither the words of a call nor the emulator's memories keep a secret."""

import random
import re

import pytest

from native.test_wiping import memory_after
from ntru_accel import sves
from ntru_accel._hardware.engines.products.commands import entry_blocks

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
