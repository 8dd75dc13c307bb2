// Stands in for the one AMD header that hls4ml's wheel lacks.
#pragma once

#include <ap_int.h>

template <int DataBits, int UserBits, int IdBits, int DestBits>
struct ap_axiu {
  static_assert(UserBits == 0 && IdBits == 0 && DestBits == 0, "no side channels");
  ap_uint<DataBits> data;
  ap_uint<DataBits / 8> keep;
  ap_uint<DataBits / 8> strb;
  ap_uint<1> last;
};
