// The commands for polynomial products. shell/protocol.hpp says how the host reads this file.
#pragma once

#include "../../shell/protocol.hpp"

namespace ntru {
namespace protocol {
inline namespace products {

enum Opcode {
  kBegin = 2,    // opens a call
  kLoad = 3,     // payload: a dense operand, continued periodically past N
  kFactor = 4,   // payload: a list. intermediate = list * operand
  kProduct = 5,  // payload: a list, then an addend if Add is set. Returns N coefficients
};

// kBegin
using Add = Field<8, 1>;
using Triple = Field<9, 1>;         // multiply by 3 before adding
using Centre = Field<10, 1>;        // centre, then reduce to 0..2
using HalfPositive = Field<11, 1>;  // centring keeps q/2 positive
using Degree = Field<16, 16>;       // N
using ModulusBits = Field<32, 8>;   // log2 q

// kLoad, kFactor and kProduct
using Operand = Field<8, 2>;
using Intermediate = Field<10, 1>;
using ReadsIntermediate = Field<11, 1>;  // kProduct only
using Entries = Field<16, 16>;           // a positive multiple of the taps

// kBegin for the results, kLoad for the operand and kProduct for the addend: 16 less the bits that
// each coefficient takes on the bus. Protocol 1 has only zero here.
using Narrowing = Field<12, 4>;
constexpr int kSmallBits = 2;  // The width at which an operand's or addend's field 3 means -1.

// A list entry stands for +-x^position times the operand or the intermediate. The rotor's lists run
// from the highest term down, and their position field counts the zeros below each term.
using Position = Field<0, 14>;
using OfIntermediate = Field<14, 1>;
using Negative = Field<15, 1>;
constexpr int kSkip = 0x3FFF;  // the position of an entry that adds nothing

}  // namespace products
}  // namespace protocol
}  // namespace ntru
