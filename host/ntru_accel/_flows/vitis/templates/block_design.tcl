# From the compute units to a bitstream: vivado -mode batch -source block_design.tcl
#
#   processor --> control --> each unit --> the interconnect of its HP port --> that port
set project_folder work/vivado
source board.tcl

proc add_ip {vlnv name} {
    set versions [lsort -dictionary [get_ipdefs $vlnv:*]]
    create_bd_cell -type ip -vlnv [lindex $versions end] $name
}

proc configure {cell args} {
    set_property -dict $args [get_bd_cells $cell]
}

proc connect_bus {master slave} {
    connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
}

proc drive {driver args} {
    foreach pin $args {
        connect_bd_net [get_bd_pins $driver] [get_bd_pins $pin]
    }
}

# Each family has two procedures. The first adds the processor and returns its control master, the
# clock pin of that master, its clock and its reset. The second enables an HP port and returns its
# clock pin and a pattern for its DDR segments.
proc add_processor_xc7 {mhz} {
    add_ip xilinx.com:ip:processing_system7 ps
    apply_bd_automation -rule xilinx.com:bd_rule:processing_system7 \
        -config {make_external "FIXED_IO, DDR" apply_board_preset "1" Master "Disable" Slave "Disable"} \
        [get_bd_cells ps]
    configure ps CONFIG.PCW_USE_M_AXI_GP0 1 CONFIG.PCW_FPGA0_PERIPHERAL_FREQMHZ $mhz
    return {ps/M_AXI_GP0 ps/M_AXI_GP0_ACLK ps/FCLK_CLK0 ps/FCLK_RESET0_N}
}

proc enable_port_xc7 {number bits} {
    configure ps CONFIG.PCW_USE_S_AXI_HP$number 1 CONFIG.PCW_S_AXI_HP${number}_DATA_WIDTH $bits
    return [list ps/S_AXI_HP${number}_ACLK ps/S_AXI_HP$number/HP${number}_DDR_*]
}

proc add_processor_xcup {mhz} {
    add_ip xilinx.com:ip:zynq_ultra_ps_e ps
    apply_bd_automation -rule xilinx.com:bd_rule:zynq_ultra_ps_e \
        -config {apply_board_preset "1"} [get_bd_cells ps]
    configure ps CONFIG.PSU__USE__M_AXI_GP0 1 CONFIG.PSU__USE__M_AXI_GP1 0 \
        CONFIG.PSU__USE__M_AXI_GP2 0 CONFIG.PSU__OVERRIDE__BASIC_CLOCK 0
    # PYNQ 3 applies this clock's dividers to IOPLL, whichever PLL they were chosen for.
    configure ps CONFIG.PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL \
        CONFIG.PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $mhz
    return {ps/M_AXI_HPM0_FPD ps/maxihpm0_fpd_aclk ps/pl_clk0 ps/pl_resetn0}
}

proc enable_port_xcup {number bits} {
    set gp [expr {$number + 2}] ;# GP0 and GP1 are the coherent ports.
    configure ps CONFIG.PSU__USE__S_AXI_GP$gp 1 CONFIG.PSU__SAXIGP${gp}__DATA_WIDTH $bits
    # DDR_HIGH too, where the board has it: Linux may put a buffer above 4 GiB.
    return [list ps/saxihp${number}_fpd_aclk ps/SAXIGP$gp/HP${number}_DDR_*]
}

# Each flow has two procedures too. The first shows Vivado the unit's sources. The second adds a
# unit, and returns its clock pin, its reset pin, and each master with its address space.
proc add_sources_vitis {} {
    set_property ip_repo_paths work/hls/impl/ip [current_project]
    update_ip_catalog
}

proc add_unit_vitis {function name} {
    add_ip xilinx.com:hls:$function $name
    return {ap_clk ap_rst_n {
        m_axi_gmem_commands Data_m_axi_gmem_commands
        m_axi_gmem_results Data_m_axi_gmem_results
    }}
}

proc add_sources_vivado {} {
    add_files -norecurse [lsort [glob src/*.v]]
    update_compile_order -fileset sources_1
}

proc add_unit_vivado {module name} {
    create_bd_cell -type module -reference $module $name
    return {aclk aresetn {m_axi m_axi}}
}

add_sources_$ntru(flow)
create_bd_design top
lassign [add_processor_$ntru(family) $ntru(clock_mhz)] master master_clock clock processor_reset

add_ip xilinx.com:ip:proc_sys_reset reset
drive $processor_reset reset/ext_reset_in

add_ip xilinx.com:ip:smartconnect control
configure control CONFIG.NUM_SI 1 CONFIG.NUM_MI [dict size $ntru(units)]
connect_bus $master control/S00_AXI
drive $clock $master_clock reset/slowest_sync_clk control/aclk
drive reset/peripheral_aresetn control/aresetn

set index 0
dict for {unit port} $ntru(units) {
    regexp {HP(\d)} $port -> number
    set memory memory_hp$number
    lassign [add_unit_$ntru(flow) $ntru(function) $unit] unit_clock unit_reset masters

    if {![info exists slaves($port)]} {
        lassign [enable_port_$ntru(family) $number $ntru(port_bits)] port_clock segments($port)
        set sharing [llength [lsearch -all -exact [dict values $ntru(units)] $port]]
        add_ip xilinx.com:ip:smartconnect $memory
        configure $memory CONFIG.NUM_SI [expr {$sharing * [dict size $masters]}] CONFIG.NUM_MI 1
        connect_bus $memory/M00_AXI ps/$port
        drive $clock $memory/aclk $port_clock
        drive reset/peripheral_aresetn $memory/aresetn
        set slaves($port) -1
    }
    connect_bus control/[format M%02d_AXI $index] $unit/s_axi_control
    foreach bus [dict keys $masters] {
        connect_bus $unit/$bus $memory/[format S%02d_AXI [incr slaves($port)]]
    }
    drive $clock $unit/$unit_clock
    drive reset/peripheral_aresetn $unit/$unit_reset

    foreach space [dict values $masters] {
        foreach segment [get_bd_addr_segs $segments($port)] {
            assign_bd_address -target_address_space [get_bd_addr_spaces $unit/$space] \
                [get_bd_addr_segs $segment]
        }
    }
    # The .hwh of a Verilog unit lists no registers, so the manifest says where they are.
    if {[info exists ntru(addresses)]} {
        assign_bd_address -offset [lindex $ntru(addresses) $index] -range $ntru(unit_span) \
            -target_address_space [get_bd_addr_spaces ps/Data] \
            [get_bd_addr_segs $unit/s_axi_control/reg0]
    }
    incr index
}

assign_bd_address
validate_bd_design
save_bd_design

# The processor's dividers come as near to the wanted clock as they can.
set record [open work/clock_hz.txt w]
puts $record [get_property CONFIG.FREQ_HZ [get_bd_pins $clock]]
close $record

make_wrapper -files [get_files top.bd] -top -import
set_property top top_wrapper [current_fileset]
update_compile_order -fileset sources_1

set_property strategy Performance_ExtraTimingOpt [get_runs impl_1]
launch_runs impl_1 -to_step write_bitstream -jobs 4
wait_on_run impl_1

# A bitstream is kept even without its reports.
catch {
    open_run impl_1
    report_timing_summary -file work/timing.rpt
    report_utilization -file work/utilization.rpt
}
close_project
