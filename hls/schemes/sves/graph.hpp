// The SVES overlay's stage graph. Vitis, the emulator and the RTL top all take it from here.
//
//          .-> private_product -> unmasking -.
//   input -+        F*e           candidate  +-> seed -> indices -> public_product -.
//          '-------- text to encrypt --------'              r            r*h        |
//                                                                                   |
//                                               output <- check <- e <- masking <---'
//
// Decryption recovers a text and encrypts it again, so the graph needs no feedback: it has two
// sparse engines and three hashes, all busy with different operations.
//
// Depths: a channel that runs beside a long path must hold a whole operation at half its depth, and
// holds several so that the path stays full. `lists` holds more operations than `lists_complete`
// can count, so it never fills, and its writer's pace cannot depend on data.
#pragma once

#include "../../engines/products/decoder.hpp"
#include "../../engines/products/finisher.hpp"
#include "../../shell/framer.hpp"
#include "check.hpp"
#include "masking.hpp"
#include "parser.hpp"
#include "products.hpp"
#include "sampler.hpp"
#include "seed.hpp"
#include "unmasking.hpp"

namespace ntru {
namespace sves {

/// Sends a call of plain products to their decoder, and a whole call to the parser.
template <class Design>
void input_graph(Channel<Beat<Design>>& commands, Channel<Work<Design>>& plain_work,
                 Channel<Coefficients<Design>>& addends, Channel<Finish<Design>>& finish,
                 Channel<Suite>& suite, Channel<Once<Item<8>>>& constants,
                 Channel<Once<Piece<Design>>>& key, Channel<Once<Piece<Design>>>& secret,
                 Channel<Slot>& texts, Channel<Slot>& ciphertexts, Channel<Slot>& originals,
                 Channel<StatusCode>& verdict) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Beat<Design>, plain_commands, 4);
  NTRU_CHANNEL(Slot, slots, 4);
  NTRU_CHANNEL(StatusCode, plain_verdict, 4);

  NTRU_STAGE(router, CallRouter<Design>, commands, plain_commands, slots);
  NTRU_STAGE(decoder, Decoder<Design>, plain_commands, plain_work, addends, finish, plain_verdict);
  NTRU_STAGE(parser, CommandParser<Design>, slots, plain_verdict, suite, constants, key, secret,
             texts, ciphertexts, originals, verdict);
}

/// Frames the results of either kind of call.
template <class Design>
void output_graph(Channel<Finish<Design>>& finish, Channel<Coefficients<Design>>& plain_sums,
                  Channel<Coefficients<Design>>& addends, Channel<Slot>& slots,
                  Channel<WordCount>& result_count, Channel<StatusCode>& verdict,
                  Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Beat<Design>, finished, 4);
  NTRU_CHANNEL(Beat<Design>, packed, 4);
  NTRU_CHANNEL(Beat<Design>, words, 4);

  NTRU_STAGE(finisher, SizedFinisher<Design>, finish, plain_sums, addends, finished);
  NTRU_STAGE(packer, SlotPacker<Design>, slots, packed);
  NTRU_STAGE(merge, Merge<Beat<Design>>, finished, packed, words);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, words, results);
}

template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  using TextUnpacker = Gearbox<protocol::kSlotBits, 8, TextByteCount>;
  NTRU_DATAFLOW

  // Once a call.
  NTRU_CHANNEL(Suite, for_private_product, 4);
  NTRU_CHANNEL(Suite, for_unmasking, 4);
  NTRU_CHANNEL(Suite, for_text, 4);
  NTRU_CHANNEL(Suite, for_seed, 4);
  NTRU_CHANNEL(Suite, for_indices, 4);
  NTRU_CHANNEL(Suite, for_public_product, 4);
  NTRU_CHANNEL(Suite, for_masking, 4);
  NTRU_CHANNEL(Suite, for_check, 4);
  NTRU_CHANNEL(Suite, suite, 4);
  NTRU_CHANNEL(Once<Item<8>>, constants, 4);
  NTRU_CHANNEL(Once<Piece<Design>>, key, 4);
  NTRU_CHANNEL(Once<Piece<Design>>, secret, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);

  // Plain products.
  NTRU_CHANNEL(Work<Design>, plain_work, 4);
  NTRU_CHANNEL(Coefficients<Design>, plain_sums, 32);
  NTRU_CHANNEL(Coefficients<Design>, addends, 512);
  NTRU_CHANNEL(Finish<Design>, finish, 4);

  // The path of an operation.
  NTRU_CHANNEL(Slot, ciphertext_slots, 4);
  NTRU_CHANNEL(Item<kQBits>, products, 4);
  NTRU_CHANNEL(Item<8>, candidates, 4);
  NTRU_CHANNEL(Slot, text_slots, 4);
  NTRU_CHANNEL(Item<8>, given_texts, 4);
  NTRU_CHANNEL(Item<8>, texts, 512);
  NTRU_CHANNEL(HashWord, seed_blocks, 32);
  NTRU_CHANNEL(Piece<Design>, lists, 2048);
  NTRU_CHANNEL(Signal, lists_complete, 4);
  NTRU_CHANNEL(Item<kQBits>, blinded, 4);
  NTRU_CHANNEL(Slot, encrypted, 64);
  NTRU_CHANNEL(Slot, result_slots, 4);

  // What runs beside that path.
  NTRU_CHANNEL(Item<kQBits>, ciphertexts, 4096);
  NTRU_CHANNEL(Item<8>, text_copies, 2048);
  NTRU_CHANNEL(Slot, originals, 8192);
  NTRU_CHANNEL(Item<8>, messages, 4);
  NTRU_CHANNEL(Signal, text_flaws, 16);
  NTRU_CHANNEL(Signal, list_flaws, 16);

  NTRU_GRAPH(input, input_graph<Design>, commands, plain_work, addends, finish, suite, constants,
             key, secret, text_slots, ciphertext_slots, originals, verdict);
  NTRU_STAGE(settings, SuiteFanOut<8>, suite, for_private_product, for_unmasking, for_text,
             for_seed, for_indices, for_public_product, for_masking, for_check);

  NTRU_GRAPH(private_product, private_product_graph<Design>, for_private_product, secret,
             ciphertext_slots, plain_work, products, ciphertexts, plain_sums);
  NTRU_GRAPH(unmasking, unmasking_graph, for_unmasking, products, ciphertexts, candidates);
  NTRU_STAGE(text_unpacker, TextUnpacker, for_text, text_slots, given_texts);
  NTRU_STAGE(text_merge, Merge<Item<8>>, given_texts, candidates, texts);

  NTRU_STAGE(seed, SeedBuilder, for_seed, constants, texts, seed_blocks, text_copies, messages,
             text_flaws);
  NTRU_GRAPH(indices, index_generator<Design>, for_indices, seed_blocks, lists, lists_complete,
             list_flaws);
  NTRU_GRAPH(public_product, public_product_graph<Design>, for_public_product, key, lists_complete,
             lists, blinded);
  NTRU_GRAPH(masking, masking_graph, for_masking, blinded, text_copies, encrypted);
  NTRU_GRAPH(check, check_graph, for_check, encrypted, originals, messages, text_flaws, list_flaws,
             result_slots);
  NTRU_GRAPH(output, output_graph<Design>, finish, plain_sums, addends, result_slots, result_count,
             verdict, results);
}

}  // namespace sves
}  // namespace ntru
