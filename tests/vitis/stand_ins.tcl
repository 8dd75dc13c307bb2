# tclsh stand_ins.tcl SCRIPT: runs a script with recording stand-ins for AMD's commands.
#
# Each takes only the options below, which docs/building.md and docs/vivado-flow.md trace to AMD's
# manuals and examples. A trailing = marks an option with a value. Anything else is an error.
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
