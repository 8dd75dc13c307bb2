// The KEM overlay's stage graph. Vitis, the emulator and the RTL top all take it from here.
//
//            .-> message ---- lift(m) ------------.
//            +-> blinding - r -.                  v
//            |                 v     .- r h -> ciphertext ------------.
//    input --+- h, or f, c -> product                                 +--> output
//            |                       '- f c -> recovery -> check -----+
//            |                                    | r, m (or as drawn)|
//            '- s, c --------------------------> hashing -------------'
//
// Each stage passes an operation on in about N clocks, so up to five are under way together.
#pragma once

#include "check.hpp"
#include "dense.hpp"
#include "hashing.hpp"
#include "input.hpp"
#include "output.hpp"
#include "recovery.hpp"

namespace ntru {
namespace kem {

template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  using Coefficient = Item<Design::kQBits>;
  using ModeFanOut = Broadcast<Mode, 4>;
  using ProductFork = Fork<Coefficient, Decapsulating>;
  constexpr int kDenseDepth = depth_for(1, Design::kDenseWords);
  constexpr int kCoinsDepth = depth_for(1, Design::kMessageCoinWords);
  constexpr int kKDepth = depth_for(2, Design::kOctets);
  constexpr int kHqDepth = depth_for(3, Design::kOctets);
  constexpr int kFAndGDepth = depth_for(4, Design::kOctets);
  constexpr int kRejectionsDepth = depth_for(3, kSecretWords + Design::kDenseWords);
  constexpr int kLowCiphertextsDepth = depth_for(2, Design::kN);
  constexpr int kADepth = depth_for(3, Design::kN);
  NTRU_DATAFLOW

  // Once a call.
  NTRU_CHANNEL(Mode, mode, 4);
  NTRU_CHANNEL(Mode, for_product, 4);
  NTRU_CHANNEL(Mode, for_fork, 4);
  NTRU_CHANNEL(Mode, for_hashing, 4);
  NTRU_CHANNEL(Mode, for_output, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);

  // Both operations.
  NTRU_CHANNEL(Word, dense, kDenseDepth);
  NTRU_CHANNEL(Coefficient, products, 4);
  NTRU_CHANNEL(Word, digests, 32);

  // Encapsulation.
  NTRU_CHANNEL(Word, blinding_coins, 4);
  NTRU_CHANNEL(Word, message_coins, kCoinsDepth);
  NTRU_CHANNEL(Octet<2>, r, 4);
  NTRU_CHANNEL(Trit, drawn_r, 4);
  NTRU_CHANNEL(Trit, drawn_m, 4);
  NTRU_CHANNEL(Signal, all_zeros, 4);
  NTRU_CHANNEL(Lifted, lifted, 4);
  NTRU_CHANNEL(Coefficient, blinded, 4);
  NTRU_CHANNEL(Word, ciphertexts, 32);

  // Decapsulation.
  NTRU_CHANNEL(Octet<2>, f, 4);
  NTRU_CHANNEL(Octet<2>, k, kKDepth);
  NTRU_CHANNEL(Octet<2>, hq, kHqDepth);
  NTRU_CHANNEL(Octet<4>, f_and_g, kFAndGDepth);
  NTRU_CHANNEL(Sha3Word, rejections, kRejectionsDepth);
  NTRU_CHANNEL(Item<2>, low_ciphertexts, kLowCiphertextsDepth);
  NTRU_CHANNEL(Coefficient, a, 4);
  NTRU_CHANNEL(Coefficient, waiting_a, kADepth);
  NTRU_CHANNEL(Trit, recovered_m, 4);
  NTRU_CHANNEL(Trit, recovered_r, 4);
  NTRU_CHANNEL(Item<4>, u_and_r, 4);
  NTRU_CHANNEL(Signal, flaws, 16);
  NTRU_CHANNEL(Signal, bad_ciphertexts, 4);

  NTRU_GRAPH(input, input_graph<Design>, commands, mode, dense, blinding_coins, message_coins, f, k,
             hq, f_and_g, rejections, verdict);
  NTRU_STAGE(modes, ModeFanOut, mode, for_product, for_fork, for_hashing, for_output);
  NTRU_GRAPH(blinding, blinding_graph<Design>, blinding_coins, r, drawn_r, all_zeros);
  NTRU_GRAPH(message, message_graph<Design>, message_coins, drawn_m, lifted);
  NTRU_GRAPH(product, dense_product_graph<Design>, for_product, dense, r, f, products,
             low_ciphertexts);
  NTRU_STAGE(fork, ProductFork, for_fork, products, blinded, a);
  NTRU_GRAPH(ciphertext, ciphertext_graph<Design>, blinded, lifted, ciphertexts);
  NTRU_GRAPH(recovery, recovery_graph<Design>, a, low_ciphertexts, k, hq, waiting_a, recovered_m,
             recovered_r, u_and_r, flaws);
  NTRU_GRAPH(check, check_graph<Design>, f_and_g, u_and_r, waiting_a, flaws, bad_ciphertexts);
  NTRU_GRAPH(hashing, hashing_graph<Design>, for_hashing, drawn_r, drawn_m, recovered_r,
             recovered_m, rejections, digests);
  NTRU_GRAPH(output, output_graph<Design>, for_output, ciphertexts, digests, all_zeros,
             bad_ciphertexts, result_count, verdict, results);
}

}  // namespace kem
}  // namespace ntru
