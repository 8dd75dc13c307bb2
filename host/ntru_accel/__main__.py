"""`python -m ntru_accel`, the same as the `ntru-accel` command."""

from ._cli import main

if __name__ == "__main__":
    raise SystemExit(main())
