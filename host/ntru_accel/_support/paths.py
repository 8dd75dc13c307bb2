"""Where the kernel sources, notebooks and shipped overlays are, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parents[1]

CUDA = _ROOT / "cuda_ref"
HLS = _ROOT / "hls"
NATIVE = _ROOT / "host" / "native"
NOTEBOOKS = _ROOT / "notebooks"
OVERLAYS = _ROOT / "overlays"
