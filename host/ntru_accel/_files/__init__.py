"""Users' files: paths as people type them, and outputs that appear whole or not at all."""

# ruff: noqa: F401
# mypy: implicit-reexport
from .folders import GeneratedFolder, write_tree
from .inputs import read_small_file
from .outputs import Output, check_outputs, check_writable, whole_file, whole_files, write_text
from .paths import user_path
