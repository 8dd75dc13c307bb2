// The SVES overlay's stage graph. Vitis, the emulator and the RTL top all take it from here.
//
//          .-> private_product -> unmasking ----------- R, to compare with r*h -----------.
//          |         F*e              | candidate                                         v
//   input -+-------- text ------------+-> seed -> indices -> public_product ---------> masking
//                                                    r            r*h                     |
//                                                                  output <- release <----'
//
// Decryption recovers a text and makes its r*h again, so the graph needs no feedback: it has two
// sparse engines and three teams of hashes, all busy with different operations.
//
// Depths: a channel that runs beside a long path must hold, at half its depth, a whole operation,
// or two of a product form, whose operations interleave. It holds more so that the path stays full.
// `fronts` and `backs` hold more operations than `lists_complete` can count, so they never fill,
// and their writer's pace cannot depend on data.
#pragma once

#include "../../engines/products/decoder.hpp"
#include "../../engines/products/finisher.hpp"
#include "../../shell/framer.hpp"
#include "masking.hpp"
#include "parser.hpp"
#include "products.hpp"
#include "release.hpp"
#include "sampler.hpp"
#include "seed.hpp"
#include "unmasking.hpp"

namespace ntru {
namespace sves {

/// Sends a call of plain products to their decoder, and a whole call to the parser.
template <class Design>
void input_graph(Channel<Beat<Design>>& commands, Channel<Work<Design>>& plain_work,
                 Channel<Coefficients<Design>>& addends, Channel<Finish<Design>>& finish,
                 Channel<Suite>& suite, Channel<Item<8>>& constants,
                 Channel<Residues<Design>>& keys, Channel<Entry<Design>>& secret_front,
                 Channel<Entry<Design>>& secret_back, Channel<Chunk<Design>>& texts,
                 Channel<Chunk<Design>>& ciphertexts, Channel<StatusCode>& verdict) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Beat<Design>, plain_commands, 4);
  NTRU_CHANNEL(Chunk<Design>, chunks, 4);
  NTRU_CHANNEL(StatusCode, plain_verdict, 4);

  NTRU_STAGE(router, CallRouter<Design>, commands, plain_commands, chunks);
  NTRU_STAGE(decoder, Decoder<Design>, plain_commands, plain_work, addends, finish, plain_verdict);
  NTRU_STAGE(parser, CommandParser<Design>, chunks, plain_verdict, suite, constants, keys,
             secret_front, secret_back, texts, ciphertexts, verdict);
}

/// Frames the results of either kind of call.
template <class Design>
void output_graph(Channel<Finish<Design>>& finish, Channel<Coefficients<Design>>& plain_sums,
                  Channel<Coefficients<Design>>& addends, Channel<Chunk<Design>>& chunks,
                  Channel<WordCount>& result_count, Channel<StatusCode>& verdict,
                  Channel<Beat<Design>>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Beat<Design>, finished, 4);
  NTRU_CHANNEL(Beat<Design>, packed, 4);
  NTRU_CHANNEL(Beat<Design>, words, 4);

  NTRU_STAGE(finisher, SizedFinisher<Design>, finish, plain_sums, addends, finished);
  NTRU_STAGE(packer, ChunkPacker<Design>, chunks, packed);
  NTRU_STAGE(merge, Merge<Beat<Design>>, finished, packed, words);
  NTRU_STAGE(framer, Framer<Design>, result_count, verdict, words, results);
}

template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  using TextFork = Fork<Item<8>, IsDecrypting>;
  NTRU_DATAFLOW

  // Once a call.
  NTRU_CHANNEL(Suite, for_private_product, 4);
  NTRU_CHANNEL(Suite, for_unmasking, 4);
  NTRU_CHANNEL(Suite, for_seed, 4);
  NTRU_CHANNEL(Suite, for_indices, 4);
  NTRU_CHANNEL(Suite, for_public_product, 4);
  NTRU_CHANNEL(Suite, for_text, 4);
  NTRU_CHANNEL(Suite, for_masking, 4);
  NTRU_CHANNEL(Suite, for_release, 4);
  NTRU_CHANNEL(Suite, suite, 4);
  NTRU_CHANNEL(Entry<Design>, secret_front, 4);
  NTRU_CHANNEL(Entry<Design>, secret_back, 4);
  NTRU_CHANNEL(StatusCode, verdict, 4);

  // Plain products.
  NTRU_CHANNEL(Work<Design>, plain_work, 4);
  NTRU_CHANNEL(Coefficients<Design>, plain_sums, 32);
  NTRU_CHANNEL(Coefficients<Design>, addends, 512);
  NTRU_CHANNEL(Finish<Design>, finish, 4);

  // The path of an operation.
  NTRU_CHANNEL(Chunk<Design>, ciphertext_chunks, 4);
  NTRU_CHANNEL(Residues<Design>, products, 4);
  NTRU_CHANNEL(Item<8>, candidates, 4);
  NTRU_CHANNEL(Chunk<Design>, text_chunks, 32);
  NTRU_CHANNEL(SeedByte, seeds, 4);
  NTRU_CHANNEL(Entry<Design>, fronts, 512);
  NTRU_CHANNEL(Entry<Design>, backs, 2048);
  NTRU_CHANNEL(Signal, lists_complete, 4);
  NTRU_CHANNEL(Residues<Design>, blinded, 4);
  NTRU_CHANNEL(Chunk<Design>, encrypted, 4);
  NTRU_CHANNEL(Signal, outcomes, 4);
  NTRU_CHANNEL(Chunk<Design>, result_chunks, 4);

  // What runs beside that path.
  NTRU_CHANNEL(Item<8>, constants, 64);
  NTRU_CHANNEL(Residues<Design>, keys, Design::kKeyRuns);
  NTRU_CHANNEL(Residues<Design>, ciphertexts, Design::kTwoRings);
  NTRU_CHANNEL(Residues<Design>, recovered, 4);
  NTRU_CHANNEL(Item<8>, text_copies, 2048);
  NTRU_CHANNEL(Item<8>, texts, 4);
  NTRU_CHANNEL(Item<8>, messages, 4);
  NTRU_CHANNEL(Signal, text_flaws, 32);
  NTRU_CHANNEL(Signal, list_flaws, 32);

  NTRU_GRAPH(input, input_graph<Design>, commands, plain_work, addends, finish, suite, constants,
             keys, secret_front, secret_back, text_chunks, ciphertext_chunks, verdict);
  NTRU_STAGE(settings, SuiteFanOut<8>, suite, for_private_product, for_unmasking, for_seed,
             for_indices, for_public_product, for_text, for_masking, for_release);

  NTRU_GRAPH(private_product, private_product_graph<Design>, for_private_product, secret_front,
             secret_back, ciphertext_chunks, plain_work, products, ciphertexts, plain_sums);
  NTRU_GRAPH(unmasking, unmasking_graph<Design>, for_unmasking, products, ciphertexts, candidates,
             recovered);
  NTRU_GRAPH(seed, seed_graph<Design>, for_seed, constants, text_chunks, candidates, seeds,
             text_copies, text_flaws);
  NTRU_GRAPH(indices, index_generator<Design>, for_indices, seeds, fronts, backs, lists_complete,
             list_flaws);
  NTRU_GRAPH(public_product, public_product_graph<Design>, for_public_product, keys, lists_complete,
             fronts, backs, blinded);
  NTRU_STAGE(text_fork, TextFork, for_text, text_copies, texts, messages);
  NTRU_GRAPH(masking, masking_graph<Design>, for_masking, blinded, recovered, texts, encrypted,
             outcomes);
  NTRU_GRAPH(release, release_graph<Design>, for_release, encrypted, messages, text_flaws,
             list_flaws, outcomes, result_chunks);
  NTRU_GRAPH(output, output_graph<Design>, finish, plain_sums, addends, result_chunks, result_count,
             verdict, results);
}

}  // namespace sves
}  // namespace ntru
