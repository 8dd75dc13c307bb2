"""Batches and streams of messages, checked and cut into chunks, for one key or a key each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain

from .._operations.operands import Residues, to_host
from .._operations.operation import Results, filled, follow, request
from .._operations.packed import Octets, Packed, Strings, checked_chunks, common_size, rows_of
from .._operations.randomness import Draw, Rng, checked_source
from .._operations.sves.operations import Encryption
from .._operations.sves.parameters import LONGER_DATA, Suite
from .._runtime import Call, Output, Scheduler
from .._support.errors import InvalidInput

# The order of an explicit rng's requests follows from this, so it is the same on every device.
_RNG_CHUNK = 512


def checked_size(suite: Suite, messages: Strings) -> int | None:
    """Refuse a message that is too long. Return the size that all have, if they do."""
    if (size := common_size(messages)) is not None and size <= suite.max_message_size:
        return size
    if (position := _first_too_long(suite, messages)) is not None:
        name = "the message" if len(messages) == 1 else f"message {position}"
        raise _too_long(suite, name, len(messages[position]))
    return None


def encrypt_batch(
    scheduler: Scheduler,
    suite: Suite,
    h_of: Callable[[slice], Residues],
    messages: Strings,
    size: int | None,
    draw: Draw | None,
    output: Output,
) -> list[bytes] | Octets:
    """`h_of` gives the key, or the keys, of some rows. `size` is from `checked_size`."""

    on_gpu = draw is None and _runs_on_gpu(scheduler, suite, h_of)
    if not on_gpu:
        messages = to_host(messages)

    def chunk_of(rows: slice) -> Encryption:
        return _encryption(suite, h_of(rows), messages[rows], size, on_gpu=on_gpu)

    count = len(messages)
    if draw is not None:
        sample, starts = chunk_of(slice(0, 0)), range(0, count, _RNG_CHUNK)
        scheduler.backend.check(sample)
        chunks = (chunk_of(slice(start, start + _RNG_CHUNK)) for start in starts)
        results = _drawing(scheduler, chunks, draw)
        if output != "list":
            return scheduler.delivered(filled(sample.room_to_keep(count), results), output)[0]
    elif output != "list":
        return scheduler.gather(count, chunk_of, output)[0]
    else:
        results = scheduler.batch(count, chunk_of)
    return list(chain.from_iterable(rows_of(ciphertexts) for ciphertexts, _ in results))


def encrypt_stream(
    call: Call, suite: Suite, h: Residues, messages: object, rng: Rng | None
) -> Iterator[bytes]:
    draw, sample = None if rng is None else checked_source(rng), _encryption(suite, h, [])
    call.backend.guard(sample)
    size = call.backend.chunk if draw is None else _RNG_CHUNK
    checked = _until_too_long(suite, checked_chunks(messages, "message", size))

    def work(scheduler: Scheduler) -> Iterator[list[bytes]]:
        on_gpu = draw is None and scheduler.runs_on_gpu(sample)
        chunks = (_encryption(suite, h, chunk, on_gpu=on_gpu) for chunk in checked)
        if draw is None:
            results = scheduler.stream(chunks)
        else:
            scheduler.backend.check(sample)
            results = _drawing(scheduler, chunks, draw)
        for ciphertexts, _ in results:
            yield rows_of(ciphertexts)

    return call.stream(work)


def _encryption(
    suite: Suite, h: Residues, messages: Strings, size: int | None = None, *, on_gpu: bool = False
) -> Encryption:
    if on_gpu and not isinstance(messages, list):
        packed = Packed.borrowed(messages)
    else:
        packed = Packed.of(messages, suite.max_message_size, size=size)
    return Encryption(count=len(packed), suite=suite, h=h, messages=packed, backend_draws=on_gpu)


def _runs_on_gpu(scheduler: Scheduler, suite: Suite, h_of: Callable[[slice], Residues]) -> bool:
    has_gpu = scheduler.backend.takes_gpu_arrays
    return has_gpu and scheduler.runs_on_gpu(_encryption(suite, h_of(slice(0, 0)), []))


def _drawing(scheduler: Scheduler, chunks: Iterator[Encryption], draw: Draw) -> Iterator[Results]:
    """A chunk's retries draw before the next chunk does, so chunks cannot overlap."""
    return (follow(chunk.attempts(request, draw), scheduler.run) for chunk in chunks)


def _until_too_long(suite: Suite, chunks: Iterator[Strings]) -> Iterator[Strings]:
    done = 0
    for chunk in chunks:
        if (position := _first_too_long(suite, chunk)) is not None:
            if position:
                yield chunk[:position]
            raise _too_long(suite, f"message {done + position}", len(chunk[position]))
        yield chunk
        done += len(chunk)


def _first_too_long(suite: Suite, messages: Strings) -> int | None:
    limit = suite.max_message_size
    unlike = messages if isinstance(messages, list) else messages[:1]
    if max(map(len, unlike), default=0) <= limit:
        return None
    return next(position for position, message in enumerate(messages) if len(message) > limit)


def _too_long(suite: Suite, name: str, size: int) -> InvalidInput:
    return InvalidInput(
        f"{name} has {size} bytes; the limit for {suite} is {suite.max_message_size}{LONGER_DATA}"
    )
