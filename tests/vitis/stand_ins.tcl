# tclsh stand_ins.tcl SCRIPT: runs a script with recording stand-ins for AMD's commands.
#
# Each takes only the options below. A trailing = marks an option with a value. Anything else is an
# error. The flows' commands, options and attributes were checked against these sources:
#
# - vitis_hls -f and the commands of hls.tcl: UG1399, "vitis_hls Command"; Xilinx/Vitis-HLS-
#   Introductory-Examples, tag 2022.1.
# - v++ -c --mode hls, vitis-run: UG1702, "v++ Mode HLS" and "vitis-run Command".
# - The keys of hls_config.cfg: UG1399, "C-Synthesis Sources" and "Package Options"; UG1702, "HLS
#   General Options"; the same examples, 2024.1 to 2025.2.
# - Pragmas through _Pragma, dependence, array_partition: UG1399, "Using Constants with Pragmas" and
#   each pragma's page.
# - AXI-Stream adapters: The examples' axi_stream_to_master.
# - v++ -l, v++ -p, emconfigutil, nk, sp: Xilinx/Vitis_Accel_Examples: hello_world and the examples'
#   .cfg files.
# - slr: UG1700, "Assigning Compute Units to SLRs on Alveo Accelerator Cards".
# - kernel_frequency, clock scaling: UG1393, "Managing Clock Frequencies"; UG1700, "Identifying
#   Platform Clocks".
# - Block design commands, processor properties, pins and segments: Xilinx/PYNQ 3.0.1,
#   boards/*/base/*.tcl; Xilinx/finn, transformation/fpgadataflow/templates.py.
# - Runs and reports: UG892, "RTL Project Tcl Script"; UG904, "Reporting in Non-Project Mode".
# - get_board_parts and its PART_NAME, the Vivado Store's folder, platforminfo --platform, the names
#   of modules, the HLS IP's address spaces, pin maxihpm0_fpd_aclk, the layout of logs and reports:
#   Public projects' scripts and logs only, not a page of AMD's.
# - create_bd_cell -type module -reference; assign_bd_address -offset -range: UG835, each command's
#   page.
# - The top of a referenced module is Verilog, not SystemVerilog: UG994, "Limitations of the Module
#   Reference Feature".
# - X_INTERFACE_INFO on every port, X_INTERFACE_PARAMETER, ASSOCIATED_BUSIF, ASSOCIATED_RESET:
#   UG994, "List of Supported X_ Attributes" and "Inferring Control Signals in a RTL Module".
# - SUPPORTS_NARROW_BURST: PG373, "Advanced Settings Parameters".
# - ram_style block and distributed: UG901, "RAM_STYLE".
# - rom_style = "distributed", which every tool but Yosys sees in the place of Yosys's logic: UG901,
#   "ROM_STYLE Verilog Example".
# - Yosys's no_rw_check, which Vivado does not know and only passes on: UG901, "Custom Attribute
#   Support in Vivado".
# - A ram_style that a parameter chooses, as in our FIFO; the segment reg0; a master's address
#   space; its other bus parameters; add_files -norecurse; the release in a report's head: Public
#   projects' sources, scripts and reports only, not a page of AMD's.
set known {
    open_project {}  set_top {}  add_files {-tb -cflags= -norecurse}  open_solution {-flow_target=}
    set_part {}  create_clock {-period=}  csim_design {}  csynth_design {}  cosim_design {}
    export_design {-format=}

    get_param {}  xhub::get_xstores {}
    set_param {}  create_project {-force -part=}  current_project {}  current_fileset {}
    get_board_parts {-quiet -latest_file_version}  set_property {-dict=}  get_property {}
    update_ip_catalog {}  get_ipdefs {}  create_bd_design {}  create_bd_cell {-type= -vlnv= -reference=}
    apply_bd_automation {-rule= -config=}  get_bd_cells {}  get_bd_pins {}  get_bd_intf_pins {}
    connect_bd_net {}  connect_bd_intf_net {}  get_bd_addr_segs {}  get_bd_addr_spaces {}
    assign_bd_address {-target_address_space= -offset= -range=}
    validate_bd_design {}  save_bd_design {}
    get_files {}  make_wrapper {-files= -top -import}  update_compile_order {-fileset=}
    get_runs {}  launch_runs {-to_step= -jobs=}  wait_on_run {}  open_run {}
    report_timing_summary {-file=}  report_utilization {-file=}  close_project {}
}

set repositories {}
namespace eval xhub {}

proc variable_is {name value} {
    expr {[info exists ::env($name)] && $::env($name) eq $value}
}

proc stand_in {name options args} {
    for {set at 0} {$at < [llength $args]} {incr at} {
        set word [lindex $args $at]
        if {"$word=" in $options} {
            incr at
        } elseif {[string match -* $word] && $word ni $options} {
            error "$name has no option $word"
        }
    }
    puts [join [list CALL $name {*}$args] \t]
    switch -glob -- $name {
        set_param { set ::repositories [lindex $args end] }
        get_param { return {} }
        create_project { if {[variable_is FAKE_LACKS part]} { error "no such part" } }
        get_board_parts {
            set elsewhere [info exists ::env(FAKE_BOARD_FOLDER)]
            if {[variable_is FAKE_LACKS board] || $elsewhere && $::env(FAKE_BOARD_FOLDER) ni $::repositories} {
                return {}
            }
            return [string map {* 1.1} [lindex $args end]]
        }
        get_ipdefs { return [lmap version {1.10 1.9} {string map [list * $version] [lindex $args 0]}] }
        get_property {
            if {[lindex $args 0] eq "PART_NAME"} {
                return [expr {[variable_is FAKE_LACKS chip] ? "xc7z045ffg900-2" : $::ntru(part)}]
            }
            return [expr {[lindex $args 0] eq "LOCAL_ROOT_DIR" ? $::env(FAKE_BOARD_FOLDER) : 99999001}]
        }
        get_* { return [lindex $args end] }
        add_files {
            foreach word [concat {*}$args] {
                if {![string match -* $word] && ![file isfile $word]} { error "no file $word" }
            }
        }
    }
}

dict for {name options} $known {
    interp alias {} $name {} stand_in $name $options
}
source [lindex $argv 0]
