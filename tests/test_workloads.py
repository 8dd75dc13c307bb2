"""Seeded operations for the studies, and their check against the model."""

import dataclasses

import numpy as np
import pytest

import ntru_accel as na
from ntru_accel import kem, sves
from ntru_accel._operations.kem.operations import Encapsulation
from ntru_accel._operations.packed import Packed, rows_of
from ntru_accel._operations.product import Product
from ntru_accel._operations.sves.operations import Decryption
from ntru_accel._workloads import (
    Workload,
    check,
    kinds_of,
    sample,
    scheme_samples,
    seeded,
)

SVES, KEM = Workload.named("EES449EP1"), Workload.named("ntruhps2048509")


@pytest.mark.parametrize(
    ("kind", "workload"),
    [(kind, workload) for workload in (SVES, KEM) for kind in kinds_of(workload)],
    ids=lambda value: getattr(value, "kind", None) or value.name,
)
def test_every_kind_repeats_exactly_and_any_wrong_result_is_noticed(kind, workload):
    first, second = (sample(kind, workload, 3) for _ in range(2))
    assert (type(first.operation), first.operation.count) == (kind, 3)
    with na.open("cpu") as device:
        check(device, first.operation, second.expected)
        for place in range(len(first.expected)):
            spoilt = [result.copy() for result in first.expected]
            spoilt[place] ^= True
            with pytest.raises(na.DeviceError, match="the model"):
                check(device, first.operation, spoilt)


def test_a_schemes_operations_need_its_own_workload():
    others = [dataclasses.replace(SVES, key_per_operation=True), Workload(5, 2, name=SVES.name)]
    assert {kinds_of(each) for each in (*others, Workload.named("NTRU251"))} == {(Product,)}


def test_the_public_keys_from_the_same_seed_open_the_samples():
    opened = sample(Decryption, SVES, 20)  # In this set, some of 20 need a second attempt.
    key = sves.PrivateKey.generate(SVES.name, rng=seeded())
    messages = key.decrypt_batch(opened.operation.ciphertexts.data)
    assert messages == Packed(*opened.expected).strings()

    ciphertexts, secrets = sample(Encapsulation, KEM, 2).expected
    key = kem.PrivateKey.generate(KEM.name, rng=seeded())
    assert key.decapsulate_batch(ciphertexts) == rows_of(secrets)


def test_edge_cases_have_every_length_and_one_damaged_ciphertext():
    _, opened = scheme_samples(SVES.name, 4, edge_cases=True)
    most = opened.operation.suite.max_message_size
    assert opened.expected[1].tolist() == [0, -1, 2 * most // 3, most]

    _, sent, received = scheme_samples(KEM.name, 3, edge_cases=True)
    agrees = np.all(sent.expected[1] == received.expected[0], axis=1)
    assert agrees.tolist() == [True, False, True]
