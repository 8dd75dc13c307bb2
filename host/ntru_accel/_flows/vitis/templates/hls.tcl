# Vitis HLS before 2024.1: vitis_hls -f hls.tcl
# NTRU_HLS_STEPS may list some of the steps below. Later releases take hls_config.cfg.
source settings.tcl

set steps {csim csynth cosim package}
if {[info exists ::env(NTRU_HLS_STEPS)]} {
    set steps $::env(NTRU_HLS_STEPS)
}

open_project work
set_top $ntru(function)
add_files src/$ntru(source).cpp -cflags -std=c++14
add_files -tb src/$ntru(source)_bench.cpp -cflags -std=c++14
add_files -tb src/calls.txt

# This name puts the results where hls_config.cfg has them: work/hls.
open_solution hls -flow_target $ntru(flow_target)
set_part $ntru(part)
create_clock -period $ntru(period_ns)

if {"csim" in $steps} {
    csim_design
}
if {"csynth" in $steps} {
    csynth_design
}
if {"cosim" in $steps} {
    cosim_design
}
if {"package" in $steps} {
    export_design -format $ntru(format)
}
exit
