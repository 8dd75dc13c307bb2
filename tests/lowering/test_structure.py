"""The Verilog has the shape that synthesis needs for a small circuit."""

import re

from lowering.harness import lower_stage


def assignments(verilog, register):
    return re.findall(rf"{register}(?:\[[\d:]+\])? <= (.*);", verilog)


def wide_wires(verilog):
    """The operator of each cell that is more than a bit wide."""
    return re.findall(r"wire \[\d+:0\] _\d+ = .*? ([-+*&^?]) ", verilog)


def test_clear_and_hold_become_pins(tmp_path):
    verilog = lower_stage(tmp_path, "out.write(r); if (got) { r = r + x; if (x == 9) r = 0; }")
    assert wide_wires(verilog) == ["+"]


def test_fields_written_at_different_times_have_their_own_enables(tmp_path):
    step = """
        out.write(r);
        if (got) {
          if (x > 99) ntru::set_field<4>(r, 0, x);
          else ntru::set_field<4>(r, 4, x);
        }"""
    verilog = lower_stage(tmp_path, step)
    assert wide_wires(verilog) == []
    assert assignments(verilog, "r_q").count("in_read_data[3:0]") == 2


def test_a_conditional_read_adds_no_multiplexer(tmp_path):
    step = "ap_uint<8> y = 0; const bool has = got && other.read_nb(y); if (has) out.write(y);"
    assert "assign out_write_data = other_read_data;" in lower_stage(tmp_path, step)


def test_ram_data_goes_directly_to_its_register(tmp_path):
    verilog = lower_stage(tmp_path, "out.write(r); if (got) r = ram[1][x]; ram[1][3] = x;")
    assert assignments(verilog, "r_q") == ["8'd0", "bank1_word"]
    assert "bank0" not in verilog


def test_only_a_product_of_two_wires_is_a_multiplier(tmp_path):
    assert wide_wires(lower_stage(tmp_path, "out.write(x * 23);")) == ["+", "-"]
    assert wide_wires(lower_stage(tmp_path, "out.write(x * r); r = x;")) == ["*"]


def test_bit_fields_are_only_wiring(tmp_path):
    verilog = lower_stage(tmp_path, "out.write((x >> 4) + (unsigned(x) << 5 & 0x60 | 0x80));")
    assert "out_write_data = {1'd1, in_read_data[1:0], 1'd0, in_read_data[7:4]};" in verilog


def test_unused_registers_and_their_logic_are_dropped(tmp_path):
    step = "out.write(r); r = sum + x; sum += x; idle = x * x;"
    verilog = lower_stage(tmp_path, step, "int sum = 0; int idle = 0;")
    assert "idle" not in verilog
    assert "*" not in verilog


def test_members_keep_their_names_even_where_verilog_would_not(tmp_path):
    members = "struct { bool end = false; } wire[2]; bool wire_1_end = true; ap_uint<3> _1 = 5;"
    members += "Stage() { NTRU_INLINE NTRU_REGISTERS(wire) }"
    step = "out.write(wire[1].end + 2 * wire_1_end + 4 * _1);"
    registers = re.findall(r"reg (?:\[2:0\] )?(\w+);", lower_stage(tmp_path, step, members))
    assert registers == ["done_q", "wire_1_end_q", "wire_1_end_q_", "_1_q"]
