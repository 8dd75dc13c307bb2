"""The kernels for products: which one suits a product, and its job."""

from __future__ import annotations

import functools

from ..._operations.operands import ProductForm, Sparse, factors_of
from ..._operations.product import Centre, Multiplier, Product, arrays_of, index_error
from .jobs import Job, Program, macros

KERNELS = ("naive", "sparse", "tensor")
MAX_N = 2048  # A warp holds a polynomial in registers.

_LISTS = 6
_BYTE_LIMIT = 127
_ADDENDS = {"int8": "i8", "uint8": "u8", "uint16": "u16"}
# The tensor kernel's time goes as N^2, and the sparse kernel's as N x weight.
_N_PER_INDEX_AT_PARITY = 14


def refusal(kernel: str, n: int, r: Multiplier) -> str | None:
    if n > MAX_N:
        return f"target cuda takes N up to {MAX_N}, not {n}; target numpy can run this"
    if kernel == "sparse" and not factors_of(r):
        return "kernel sparse takes r as a Sparse or a ProductForm; kernel auto can run this"
    if kernel == "tensor" and isinstance(r, ProductForm):
        return "kernel tensor takes no ProductForm; kernel auto can run this"
    return None


def candidates(kernel: str, product: Product, *, variable_time: bool) -> list[Program]:
    """The programs that can run a product, fastest first. Only shapes decide, never values."""
    r = product.r
    secret_indices = product.secret and bool(factors_of(r)) and not variable_time
    if kernel != "auto" and not (secret_indices and kernel == "sparse"):
        names = [kernel]
    elif secret_indices and isinstance(r, ProductForm):
        names = ["naive"]
    elif secret_indices or not factors_of(r):
        names = ["tensor", "naive"]
    elif isinstance(r, Sparse) and r.weight * _N_PER_INDEX_AT_PARITY >= product.n:
        names = ["tensor", "sparse"]
    else:
        names = ["sparse"]
    # An index may repeat, so only the length of a list bounds a coefficient.
    short_lists = bool(factors_of(r)) and all(a.shape[-1] <= _BYTE_LIMIT for a in arrays_of(r))
    return [
        program(
            name,
            product.n,
            len(factors_of(r)),
            key_per_operation=product.h.ndim == 2,
            centred=product.centre is not None,
            addend="uint16" if product.add is None else product.add.dtype.name,
            secret_indices=secret_indices,
            short_lists=short_lists and name == "tensor",
            wide_q=product.q > 256 or name != "tensor",
        )
        for name in names
    ]


@functools.lru_cache(maxsize=256)
def program(
    kernel: str,
    n: int,
    factors: int,
    *,
    key_per_operation: bool = False,
    centred: bool = False,
    addend: str = "uint16",
    secret_indices: bool = False,
    short_lists: bool = False,
    wide_q: bool = True,
) -> Program:
    options = macros(
        n=n,
        factors=factors,
        key_per_operation=key_per_operation,
        centred=centred,
        addend=_ADDENDS[addend],
        secret_indices=secret_indices,
        short_lists=short_lists,
        wide_q=wide_q,
    )
    return Program(f"{kernel}.cu", options, ("convolve",), needs_tensor_cores=kernel == "tensor")


def job(product: Product, chosen: Program) -> Job:
    lists = arrays_of(product.r)
    highest = product.q // 2 - (product.centre is Centre.HALF_NEGATIVE)
    return Job(
        product,
        chosen,
        [product.h, product.add, *lists, *[None] * (_LISTS - len(lists))],
        (product.q, 3 if product.triple else 1, highest),
        functools.partial(index_error, product.n),
    )
