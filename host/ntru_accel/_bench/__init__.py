"""The same workloads, checked and then timed, on every target."""
