"""Raw command streams, sound and corrupt, for tests that go below the driver."""

import numpy as np

from ntru_accel._hardware import calls, engine_of
from ntru_accel._hardware.engines.products.commands import Columns, Writer
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.product import Centre, Product
from ntru_accel._operations.sves.operations import Decryption, Encryption
from ntru_accel._runtime import backend_of
from support import random_dense, random_multiplier


def sound_call(overlay, rng, n=37, weights=(3, 4, 2), batch=3, *, decrypting=False):
    product = Product.checked(
        random_dense(rng, n, batch),
        random_multiplier(rng, n, weights, batch),
        1 << overlay.coefficient_bits,
        random_dense(rng, n, batch),
        triple=decrypting,
        centre=Centre.HALF_POSITIVE if decrypting else None,
    )
    return engine_of(overlay).batch(product).call(slice(0, batch))


def framed(product, slots, body):
    """Hand-made commands between BEGIN and END, with results of 16 bits."""
    return Writer(product, slots).frame([Columns(1, [np.ravel(part) for part in body])])


def whole_operations(overlay, key, lengths, decrypting, rng, *, key_each=False):
    """A batch for an SVES overlay, of random messages with these lengths."""
    suite, public = key._suite, key.public_key()
    messages = [rng.bytes(length) for length in lengths]
    shared = {"count": len(messages), "suite": suite, "h": public._h}
    if key_each:
        shared["h"] = random_dense(rng, len(public._h), len(messages)).astype(np.uint16) % 2048
    if decrypting:
        ciphertexts = Packed.of(public.encrypt_batch(messages, rng=rng), suite.ciphertext_size)
        operation = Decryption(**shared, f=key._secret, ciphertexts=ciphertexts)
    else:
        bs = Packed.of([rng.bytes(suite.b_size) for _ in messages], suite.b_size).data
        operation = Encryption(
            **shared, messages=Packed.of(messages, suite.max_message_size), bs=bs
        )
    return engine_of(overlay).batch(operation)


def example_calls(overlay):
    """A call for each of the engine's examples."""
    engine = engine_of(overlay)
    return [engine.batch(each).call(slice(each.count)) for each in engine.examples()]


def corrupted(call, rng):
    """Damage a call. Half are sealed again, so that the checksum does not hide the other checks."""
    commands, result_words = call.commands.copy(), call.result_words
    row = rng.integers(len(commands))
    kind = rng.integers(7)
    if kind == 0:
        commands[row, rng.integers(4)] ^= np.uint16(1 << rng.integers(16))
    elif kind == 1:
        commands[row] = rng.integers(0, 1 << 16, commands.shape[1])
    elif kind == 2:
        commands[row, 0] = rng.integers(8) | rng.integers(16) << 8  # Now it looks like a header.
    elif kind == 3:
        commands = commands[:row]
    elif kind == 4:
        commands = np.delete(commands, row, axis=0)
    elif kind == 5:
        commands = np.insert(commands, row, commands[rng.integers(len(commands))], axis=0)
    else:
        result_words = int(rng.integers(1, 2 * result_words))
    if len(commands) and rng.integers(2):
        commands = calls.seal(commands)
    # A damaged header may ask for the largest ring and the longest list.
    return calls.Call(commands, result_words, call.clock_bound + 100_000)


def exchange(device, call):
    (reply,) = backend_of(device).transport.exchange([call])
    return reply
