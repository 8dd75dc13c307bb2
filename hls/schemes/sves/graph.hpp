// The SVES overlay's stage graph. Vitis, the emulator and the RTL top all take it from here.
//
//   ciphertext -> F*e -> mask -> candidate -.
//                                            +-> seed -> hash -> r -> r*h -> mask -> e -> judge
//                        text to encrypt ---'
//
// Decryption recovers a text and encrypts it again, so the graph needs no feedback: it has two
// sparse engines and three hashes, all busy with different operations. Calls of plain products use
// the first engine.
//
// Depths: a channel that runs beside a long path must hold a whole operation at half its depth, and
// holds several so that the path stays full. `*_sifted` and `lists` hold more operations than their
// signals' channels can count, so they never fill, and their writers' pace cannot depend on data.
#pragma once

#include "../../engines/sparse/graph.hpp"
#include "feeding.hpp"
#include "mask.hpp"
#include "opener.hpp"
#include "plumbing.hpp"
#include "recovery.hpp"
#include "sampler.hpp"
#include "sealing.hpp"
#include "seeder.hpp"

// From the channel `which`_low_bits to a new channel `which`_mask.
#define NTRU_MASK_CHANNELS(which)                \
  NTRU_CHANNEL(Item<2>, which##_low_bits, 4);    \
  NTRU_CHANNEL(Item<8>, which##_low_bytes, 512); \
  NTRU_CHANNEL(HashWord, which##_blocks, 32);    \
  NTRU_CHANNEL(Item<8>, which##_digests, 4);     \
  NTRU_CHANNEL(Item<8>, which##_sifted, 2048);   \
  NTRU_CHANNEL(Signal, which##_complete, 4);     \
  NTRU_CHANNEL(Item<2>, which##_mask, 4)
#define NTRU_MASK_STAGES(which)                                                                    \
  NTRU_STAGE(which##_packing, PackLowBits, for_##which##_packing, which##_low_bits,                \
             which##_low_bytes);                                                                   \
  NTRU_STAGE(which##_seeder, MaskSeeder, for_##which##_seeder, which##_low_bytes, which##_blocks); \
  NTRU_STAGE(which##_hash, Sha256<Purpose::kMask>, which##_blocks, which##_digests);               \
  NTRU_STAGE(which##_sifter, Sifter, for_##which##_sifter, which##_digests, which##_sifted,        \
             which##_complete);                                                                    \
  NTRU_STAGE(which##_cutter, TritCutter, for_##which##_cutter, which##_complete, which##_sifted,   \
             which##_mask)

namespace ntru {
namespace sves {

constexpr int kSlotBits = protocol::kSlotBits;
using UnpackCiphertext = Regroup<kSlotBits, kQBits, Length::kCoefficients>;
using PackCiphertext = Regroup<kQBits, kSlotBits, Length::kCiphertextSlots>;
using UnpackText = Regroup<kSlotBits, 8, Length::kText>;
using PackCandidate = Regroup<3, 8, Length::kText>;
using CutGroups = Regroup<8, 3, Length::kGroups>;
using PackLowBits = Regroup<2, 8, Length::kLowBytes>;
using PackMessage = Regroup<8, kSlotBits, Length::kMessageSlots>;
using SuiteBroadcast = BroadcastTo<26, Suite>::Stage;

template <class Design>
void graph(Channel<Beat<Design>>& commands, Channel<WordCount>& result_count,
           Channel<Beat<Design>>& results) {
  using Wide = typename Design::Wide;
  using MergeResults = Merge<Coefficients<Design>, Coefficients<Wide>>;
  using WideFramer = Framer<Design, Wide>;
  NTRU_DATAFLOW

  // Plain products.
  NTRU_CHANNEL(Beat<Design>, plain_commands, 4);
  NTRU_CHANNEL(Work<Design>, plain_work, 4);
  NTRU_CHANNEL(Coefficients<Design>, addends, 512);
  NTRU_CHANNEL(Finish<Design>, finish, 4);
  NTRU_CHANNEL(StatusCode, plain_verdict, 4);
  NTRU_CHANNEL(Coefficients<Design>, plain_sums, 4);
  NTRU_CHANNEL(Coefficients<Design>, finished, 4);

  // The call.
  NTRU_CHANNEL(Slot, slots, 4);
  NTRU_CHANNEL(Suite, suite, 4);
  NTRU_CHANNEL(Once<Item<8>>, constants, 4);
  NTRU_CHANNEL(Once<Piece<Design>>, key, 4);
  NTRU_CHANNEL(Once<Piece<Design>>, secret, 4);
  NTRU_CHANNEL(Slot, text_slots, 4);
  NTRU_CHANNEL(Slot, ciphertext_slots, 4);
  NTRU_CHANNEL(Slot, originals, 8192);
  NTRU_CHANNEL(StatusCode, verdict, 4);
  NTRU_CHANNEL(Suite, for_fork, 4);
  NTRU_CHANNEL(Suite, for_unpacking, 4);
  NTRU_CHANNEL(Suite, for_replayer, 4);
  NTRU_CHANNEL(Suite, for_first_gatherer, 4);
  NTRU_CHANNEL(Suite, for_first_spreader, 4);
  NTRU_CHANNEL(Suite, for_first_packing, 4);
  NTRU_CHANNEL(Suite, for_first_seeder, 4);
  NTRU_CHANNEL(Suite, for_first_sifter, 4);
  NTRU_CHANNEL(Suite, for_first_cutter, 4);
  NTRU_CHANNEL(Suite, for_candidate, 4);
  NTRU_CHANNEL(Suite, for_text, 4);
  NTRU_CHANNEL(Suite, for_seeder, 4);
  NTRU_CHANNEL(Suite, for_drawer, 4);
  NTRU_CHANNEL(Suite, for_spotter, 4);
  NTRU_CHANNEL(Suite, for_picker, 4);
  NTRU_CHANNEL(Suite, for_second_gatherer, 4);
  NTRU_CHANNEL(Suite, for_second_spreader, 4);
  NTRU_CHANNEL(Suite, for_second_packing, 4);
  NTRU_CHANNEL(Suite, for_second_seeder, 4);
  NTRU_CHANNEL(Suite, for_second_sifter, 4);
  NTRU_CHANNEL(Suite, for_second_cutter, 4);
  NTRU_CHANNEL(Suite, for_groups, 4);
  NTRU_CHANNEL(Suite, for_sealer, 4);
  NTRU_CHANNEL(Suite, for_packing, 4);
  NTRU_CHANNEL(Suite, for_message, 4);
  NTRU_CHANNEL(Suite, for_judge, 4);

  // Recovering a text.
  NTRU_CHANNEL(Item<kQBits>, ciphertexts, 4);
  NTRU_CHANNEL(Item<kQBits>, ciphertext_copies, 4096);
  NTRU_CHANNEL(Piece<Design>, first_pieces, 4);
  NTRU_CHANNEL(Work<Design>, gathered_work, 4);
  NTRU_CHANNEL(Work<Design>, first_work, 4);
  NTRU_CHANNEL(sparse::Instruction<Design>, first_instructions, 4);
  NTRU_CHANNEL(Coefficients<Design>, first_sums, 4);
  NTRU_CHANNEL(Coefficients<Design>, whole_sums, 32);
  NTRU_CHANNEL(Item<kQBits>, products, 4);
  NTRU_CHANNEL(Item<2>, masked, 4096);
  NTRU_MASK_CHANNELS(first);
  NTRU_CHANNEL(Item<3>, candidate_groups, 4);
  NTRU_CHANNEL(Item<8>, candidates, 4);

  // Encrypting it.
  NTRU_CHANNEL(Item<8>, given_texts, 4);
  NTRU_CHANNEL(Item<8>, texts, 512);
  NTRU_CHANNEL(Item<8>, text_copies, 2048);
  NTRU_CHANNEL(HashWord, index_blocks, 32);
  NTRU_CHANNEL(Item<8>, index_digests, 512);
  NTRU_CHANNEL(Draw, draws, 4);
  NTRU_CHANNEL(Sighting, sightings, 4);
  NTRU_CHANNEL(Piece<Design>, lists, 2048);
  NTRU_CHANNEL(Signal, lists_complete, 4);
  NTRU_CHANNEL(Piece<Design>, second_pieces, 4);
  NTRU_CHANNEL(Work<Design>, second_work, 4);
  NTRU_CHANNEL(sparse::Instruction<Design>, second_instructions, 4);
  NTRU_CHANNEL(Coefficients<Design>, second_sums, 32);
  NTRU_CHANNEL(Item<kQBits>, blinded, 4);
  NTRU_CHANNEL(Item<kQBits>, blinded_copies, 4096);
  NTRU_MASK_CHANNELS(second);
  NTRU_CHANNEL(Item<3>, groups, 4);
  NTRU_CHANNEL(Item<kQBits>, sealed, 4);

  // The result.
  NTRU_CHANNEL(Slot, sealed_slots, 64);
  NTRU_CHANNEL(Item<8>, messages, 4);
  NTRU_CHANNEL(Slot, message_slots, 1024);
  NTRU_CHANNEL(Signal, text_flaws, 16);
  NTRU_CHANNEL(Signal, list_flaws, 16);
  NTRU_CHANNEL(Slot, result_slots, 4);
  NTRU_CHANNEL(Coefficients<Wide>, filled, 4);
  NTRU_CHANNEL(Coefficients<Wide>, words, 4);

  NTRU_STAGE(intake, Intake<Design>, commands, plain_commands, slots);
  NTRU_STAGE(decoder, Decoder<Design>, plain_commands, plain_work, addends, finish, plain_verdict);
  NTRU_STAGE(opener, Opener<Design>, slots, plain_verdict, suite, constants, key, secret,
             text_slots, ciphertext_slots, originals, verdict);
  NTRU_STAGE(broadcast, SuiteBroadcast, suite, for_fork, for_unpacking, for_replayer,
             for_first_gatherer, for_first_spreader, for_first_packing, for_first_seeder,
             for_first_sifter, for_first_cutter, for_candidate, for_text, for_seeder, for_drawer,
             for_spotter, for_picker, for_second_gatherer, for_second_spreader, for_second_packing,
             for_second_seeder, for_second_sifter, for_second_cutter, for_groups, for_sealer,
             for_packing, for_message, for_judge);

  NTRU_STAGE(unpacking, UnpackCiphertext, for_unpacking, ciphertext_slots, ciphertexts);
  NTRU_STAGE(replayer, Replayer<Design>, for_replayer, secret, ciphertexts, first_pieces,
             ciphertext_copies);
  NTRU_STAGE(first_gatherer, Gatherer<Design>, for_first_gatherer, first_pieces, gathered_work);
  NTRU_STAGE(work_merge, Merge<Work<Design>>, plain_work, gathered_work, first_work);
  NTRU_STAGE(first_sequencer, sparse::Sequencer<Design>, first_work, first_instructions);
  NTRU_STAGE(first_datapath, sparse::Datapath<Design>, first_instructions, first_sums);
  NTRU_STAGE(fork, Fork<Coefficients<Design>>, for_fork, first_sums, plain_sums, whole_sums);
  NTRU_STAGE(finisher, Finisher<Design>, finish, plain_sums, addends, finished);
  NTRU_STAGE(first_spreader, Spreader<Design>, for_first_spreader, whole_sums, products);
  NTRU_STAGE(recoverer, Recoverer, products, ciphertext_copies, masked, first_low_bits);
  NTRU_MASK_STAGES(first);
  NTRU_STAGE(unmasker, Unmasker, masked, first_mask, candidate_groups);
  NTRU_STAGE(candidate, PackCandidate, for_candidate, candidate_groups, candidates);

  NTRU_STAGE(text, UnpackText, for_text, text_slots, given_texts);
  NTRU_STAGE(text_merge, Merge<Item<8>>, given_texts, candidates, texts);
  NTRU_STAGE(seeder, Seeder, for_seeder, constants, texts, index_blocks, text_copies, messages,
             text_flaws);
  NTRU_STAGE(index_hash, Sha256<Purpose::kIndices>, index_blocks, index_digests);
  NTRU_STAGE(drawer, Drawer, for_drawer, index_digests, draws);
  NTRU_STAGE(spotter, Spotter<Design>, for_spotter, draws, sightings);
  NTRU_STAGE(picker, Picker<Design>, for_picker, sightings, lists, lists_complete, list_flaws);
  NTRU_STAGE(gate, Gate<Design>, key, lists_complete, lists, second_pieces);
  NTRU_STAGE(second_gatherer, Gatherer<Design>, for_second_gatherer, second_pieces, second_work);
  NTRU_STAGE(second_sequencer, sparse::Sequencer<Design>, second_work, second_instructions);
  NTRU_STAGE(second_datapath, sparse::Datapath<Design>, second_instructions, second_sums);
  NTRU_STAGE(second_spreader, Spreader<Design>, for_second_spreader, second_sums, blinded);
  NTRU_STAGE(tap, LowBitsTap, blinded, blinded_copies, second_low_bits);
  NTRU_MASK_STAGES(second);
  NTRU_STAGE(grouping, CutGroups, for_groups, text_copies, groups);
  NTRU_STAGE(sealer, Sealer, for_sealer, blinded_copies, second_mask, groups, sealed);

  NTRU_STAGE(packing, PackCiphertext, for_packing, sealed, sealed_slots);
  NTRU_STAGE(message, PackMessage, for_message, messages, message_slots);
  NTRU_STAGE(judge, Judge, for_judge, sealed_slots, originals, message_slots, text_flaws,
             list_flaws, result_slots);
  NTRU_STAGE(filler, Filler<Wide>, result_slots, filled);
  NTRU_STAGE(result_merge, MergeResults, finished, filled, words);
  NTRU_STAGE(framer, WideFramer, result_count, verdict, words, results);
}

}  // namespace sves
}  // namespace ntru

#undef NTRU_MASK_CHANNELS
#undef NTRU_MASK_STAGES
