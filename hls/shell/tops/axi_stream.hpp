// The Vitis top for other designs to include: the stage graph of design.hpp between AXI-Streams.
#pragma once

#include <ap_axi_sdata.h>
#include <hls_stream.h>

#include "design.hpp"

using AxiBeat = ap_axiu<ntru::Design::kBusBits, 0, 0, 0>;

/// Answers one packet with one packet.
///
/// The low 32 bits of the first word are the number of words in the answer, where 0 counts as 1.
/// The call's commands follow. All words are whole, so `keep` is not read.
extern "C" void ntru_stream(hls::stream<AxiBeat>& commands, hls::stream<AxiBeat>& results);
