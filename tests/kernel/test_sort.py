"""The library's sort against NumPy's, and the local FIFOs that it is built on."""

from pathlib import Path

import numpy as np
import pytest

from lowering.harness import KERNELS, LIMBS, Twins, compile_native, run
from ntru_accel._tools.programs import CLANG
from support import require

BENCHES = Path(__file__).with_name("kernels")


def bench(count):
    parts = [(BENCHES / name).read_text() for name in ("sink.hpp", "sort.hpp")]
    return f"constexpr int kCount = {count};\n" + "".join(parts)


def native(folder, source):
    return compile_native(folder, (KERNELS / "boundary.hpp").read_text() + source)


def send(library, keys, count=None, **options):
    commands = np.zeros((keys.size, LIMBS), np.uint64)
    commands[:, 0] = keys.ravel()
    return run(library, commands, count or keys.size, **options)


def hard_batches(rng, count):
    """Ordered keys empty one FIFO before the other. Others tie, or differ in only one bit."""
    noise = rng.integers(1 << 32, size=(4, count))
    ordered = np.sort(noise[0])
    single_bits = 1 << rng.integers(32, size=count)
    ends = rng.choice([0, (1 << 32) - 1], count)
    return np.array([*noise, ordered, ordered[::-1], noise[1] % 3, single_bits, ends, 0 * ends])


def check(library, keys, stalls):
    results, clocks, error = send(library, keys, stalls=stalls)
    assert error == ""
    np.testing.assert_array_equal(results[:, 0].reshape(keys.shape), np.sort(keys))
    lasts = np.flatnonzero(results[:, 1]) + 1
    assert lasts.tolist() == list(range(keys.shape[1], keys.size + 1, keys.shape[1]))
    return clocks


@pytest.mark.parametrize("count", [2, 16, 17, 1228])
def test_batches_come_sorted_in_clocks_that_no_key_changes(tmp_path, rng, count):
    library, keys = native(tmp_path, bench(count)), hard_batches(rng, count)
    for stalls in (0.0, 0.5):
        assert check(library, keys, stalls) == check(library, 0 * keys, stalls)
    assert check(library, keys, 0.0) - check(library, keys[1:], 0.0) == count


def test_rtl_has_the_native_results_and_clocks_and_fills_up_a_cut_batch(tmp_path, rng):
    require(CLANG)
    twins, keys = Twins(tmp_path, bench(676)), hard_batches(rng, 676)
    for stalls in (0.0, 0.5):
        assert check(twins.rtl, keys, stalls) == check(twins.native, keys, stalls)
    assert check(twins.rtl, keys[:1], 0.0) == 2 * 676 + 100
    for library in (twins.native, twins.rtl):
        results, _, error = send(library, keys.ravel()[:700], 2 * 676)
        assert (results[:676, 0].tolist(), error) == (sorted(keys[0]), "")


def test_the_emulator_refuses_what_would_stall_a_local_fifo(tmp_path):
    # Bit 0 of a command pushes, and bit 1 pops.
    source = """namespace ntru {
    struct User {
      using Ram = NoRam;
      bool done = false;
      LocalFifo<8, 2> fifo;
      void step(In<Word>& commands, In<WordCount>& result_count, Out<Word>& results) {
        WordCount unused;
        result_count.read_nb(unused);
        Word word;
        if (!commands.read_nb(word)) return;
        if (!word.end) fifo.step(get_bit(word.word, 1), get_bit(word.word, 0), 7);
        word.word = int(fifo.head);
        done = word.end;
        results.write(word);
      }
    };
    template <class>
    void graph(Channel<Word>& commands, Channel<WordCount>& count, Channel<Word>& results) {
      NTRU_STAGE(user, User, commands, count, results);
    }
    }"""
    library = native(tmp_path, source)
    results, _, error = send(library, np.array([1, *[0] * 7, 2]))
    assert (results[-2:, 0].tolist(), error) == ([0, 7], "")
    assert "too soon" in send(library, np.array([1, *[0] * 6, 2]))[2]
    assert "full" in send(library, np.array([1, 1, 1]))[2]
    assert "done with words in a local FIFO" in send(library, np.array([1]))[2]
