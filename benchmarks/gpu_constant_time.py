"""Has Nsight Compute count what each scheme's kernels do, for different secrets.

Each kernel must give the same counts for two keys, two sets of messages and coins, and good and bad
ciphertexts. Products of public indices, which become addresses, are the control: they must differ.
"""

import csv
import subprocess
import sys

import numpy as np
from tables import report

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._operations.packed import Packed
from ntru_accel._operations.product import Product
from ntru_accel._operations.sves.operations import Encryption
from ntru_accel._runtime import Call

METRICS = {
    "smsp__inst_executed.sum": "Instructions",
    "smsp__thread_inst_executed.sum": "In all threads",
    "smsp__sass_branch_targets_threads_divergent.sum": "Divergent branches",
    "memory_l1_wavefronts_shared": "Shared-memory wavefronts",
    "memory_l1_wavefronts_shared_ideal": "Without bank conflicts",
    "memory_l2_theoretical_sectors_global": "Global sectors",
    "memory_l2_theoretical_sectors_local": "Local sectors",
}
COUNT, TRIALS = 64, 3
CONTROL = "control"


def trial(name, number, gpu):
    """The last trial's ciphertexts are bad, in several ways."""
    rng = np.random.default_rng(number)

    def spoiled(ciphertexts):
        if number == TRIALS - 1:
            ciphertexts[0::4, 0] ^= 1
            ciphertexts[1::4, -1] ^= 0x81
            ciphertexts[2::4] = 0
            ciphertexts[3::4] = rng.integers(0, 256, ciphertexts[3::4].shape)
        return ciphertexts

    if name in kem.PARAMETER_SETS:
        key = kem.PrivateKey.generate(name, rng=rng)
        sent = key.public_key().encapsulate_batch(COUNT, device=gpu, output="array")
        key.decapsulate_batch(spoiled(sent.ciphertexts), device=gpu)
    elif name in (CONTROL, "secret products"):
        factors = [na.Sparse(*rng.integers(0, 401, (2, COUNT, 50))) for _ in range(3)]
        h = rng.integers(0, 2048, 401)
        with Call(gpu) as scheduler:
            for r in (factors[0], na.ProductForm(*factors)):
                scheduler.run(Product.checked(h, r, 2048, secret=name != CONTROL))
    else:
        key = sves.PrivateKey.generate(name.split()[0], dialect=name.split()[1], rng=rng)
        public, longest = key.public_key(), key.max_message_size
        messages = [rng.bytes(int(size)) for size in rng.integers(0, longest + 1, COUNT)]
        # One attempt, since the number of retries is no secret.
        operands = {"suite": key._suite, "h": public._h, "messages": Packed.of(messages, longest)}
        bs = rng.integers(0, 256, (COUNT, key._suite.b_size), np.uint8)
        with Call(gpu) as scheduler:
            scheduler.run(Encryption(count=COUNT, bs=bs, **operands))
        sent = public.encrypt_batch(messages, output="array")
        key.decrypt_batch(spoiled(sent), device=gpu, errors="none")


def counts_of(name):
    """For each trial, each launch's kernel and counts."""
    command = ["ncu", "--csv", "--page=raw", "--print-units=base", "--clock-control=none"]
    command += [f"--metrics={','.join(METRICS)}", sys.executable, __file__, "--child", name]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stdout
    _units, *rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    launches = [(row["Kernel Name"], *(row[metric] for metric in METRICS)) for row in rows]
    each, rest = divmod(len(launches), TRIALS)
    assert each
    assert not rest
    return [launches[start : start + each] for start in range(0, len(launches), each)]


def main():
    names = ["EES743EP1 libntru", "EES449EP1 libntru", "EES1171EP1 reference", "ntruhrss701"]
    rows, wrong = [], []
    for name in sys.argv[1:] or (*names, "ntruhps2048677", "secret products", CONTROL):
        first, *others = counts_of(name)
        for launch, *again in zip(first, *others, strict=True):
            rows.append([name, *launch, "same" if set(again) == {launch} else "differ"])
        if all(other == first for other in others) == (name == CONTROL):
            wrong.append(name)
    report("Counts by Nsight Compute", ("Of", "Kernel", *METRICS.values(), "Other secrets"), rows)
    sys.exit(f"Not as it must be: {', '.join(wrong)}" if wrong else 0)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        with na.open("cuda") as device:
            for turn in range(TRIALS):
                trial(sys.argv[2], turn, device)
    else:
        main()
