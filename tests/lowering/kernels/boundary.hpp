// What hls/dataflow/sim/emulator.cpp expects of a design, apart from its graph.
#include "lib/bits.hpp"

namespace ntru {

struct Design {
  static constexpr int kBusBits = 512;
};

template <class Design>
struct Beat {
  ap_uint<Design::kBusBits> word = 0;
  bool end = false;
};

using Word = Beat<Design>;
using WordCount = ap_uint<32>;

}  // namespace ntru
