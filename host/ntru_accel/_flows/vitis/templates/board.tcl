# Opens a Vivado project for the board. Run alone, it checks that the part and the board's files
# are installed: vivado -mode batch -source board.tcl
source settings.tcl

if {![info exists project_folder]} {
    set project_folder work/board
}

# Batch mode does not look where the Vivado Store puts boards, and some installations have no store.
set repositories {}
if {[info exists ::env(NTRU_BOARD_FILES)]} {
    lappend repositories $::env(NTRU_BOARD_FILES)
}
catch {lappend repositories {*}[get_param board.repoPaths]}
catch {lappend repositories [get_property LOCAL_ROOT_DIR [xhub::get_xstores xilinx_board_store]]}
if {[llength $repositories]} {
    set_param board.repoPaths $repositories
}

if {[catch {create_project -force ntru $project_folder -part $ntru(part)} reason]} {
    error "ERROR: Vivado cannot open a project for $ntru(part): add that device with AMD's installer. $reason"
}
set board_part [get_board_parts -quiet -latest_file_version $ntru(platform):*]
if {[llength $board_part] == 0} {
    error "ERROR: Vivado has no board files for $ntru(platform): install them from the Vivado Store, or name their folder in NTRU_BOARD_FILES"
}
set board_part [lindex $board_part end]
# Setting it would silently change the project's part.
set chip [lindex [split $ntru(part) -] 0]
if {![string match -nocase $chip-* [get_property PART_NAME $board_part]]} {
    error "ERROR: the board files $ntru(platform) are not for $ntru(part): name your board's own, with platform in its board file or with --platform"
}
set_property board_part $board_part [current_project]
