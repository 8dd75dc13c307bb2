// Expands a seed into digests, for the index generator and for the mask.
//
// Digest j is H(Z || j), where Z = H(seed). Only libntru's index generator is *direct*: there it is
// H(seed || j), its first digests are wanted from the last j downwards, and the seed's whole blocks
// are hashed once. How many blocks that takes depends on the seed's length, so decryption adds idle
// blocks, and each digest leaves when it would for any other length.
#pragma once

#include "../../lib/sha1.hpp"
#include "../../lib/sha256.hpp"
#include "tokens.hpp"

namespace ntru {
namespace sves {

/// A seed is as long as the count of its bytes that are present. It has at least 8.
struct SeedByte {
  Byte value = 0;
  bool present = true;
  bool last = false;  // of its operation, and always present
  bool end = false;
};

template <class Design>
struct ForHashing : OfSuite {
  static unsigned size(const Suite& suite) {
    NTRU_INLINE
    return Design::kWithSha1 && suite.sha1 ? kSha1Bytes : kSha256Bytes;
  }
};

template <class Design>
struct ForIndices : ForHashing<Design> {
  static constexpr bool kLengthVaries = true;
  static constexpr int kWaitingPairs = 256;
  static bool backwards(const Suite& suite) {
    NTRU_INLINE
    return !suite.reference;
  }
  static unsigned digests(const Suite& suite) {
    NTRU_INLINE
    return suite.index_blocks;
  }
};

template <class Design>
struct ForMask : ForHashing<Design> {
  static constexpr bool kLengthVaries = false;
  static constexpr int kWaitingPairs = 32;
  static bool backwards(const Suite& /*suite*/) {
    NTRU_INLINE
    return false;
  }
  static unsigned digests(const Suite& suite) {
    NTRU_INLINE
    return suite.mask_blocks;
  }
};

/// Lays out one seed's blocks, a byte a clock, while it stores the next seed.
template <class Use>
class BlockBuilder {
  static constexpr unsigned kPageBytes = 512;

 public:
  using Ram = RamShape<Byte, 1, 2 * kPageBytes, RamKind::kBlock>;
  bool done = false;

  void step(Banks<Ram>& ram, In<Suite>& suite, In<SeedByte>& seeds, Out<HashWord>& words) {
    NTRU_INLINE
    if (!suite_.arrived(suite)) return;
    builder_.step(words, staged_, from_ram_ ? stored_ : literal_, flags_);
    done = flags_.end;

    stage();
    if (from_ram_) stored_ = ram[0][row(page_, position_)];
    const bool storing = !loaded_;
    advance();

    SeedByte byte;
    if (!storing || !seeds.read_nb(byte)) return;
    ram[0][row(!page_, loaded_bytes_)] = byte.value;
    if (byte.present) loaded_bytes_ = loaded_bytes_ + 1;
    loaded_ = byte.last && !byte.end;
    ended_ = byte.end;
  }

 private:
  enum Phase { kWaiting, kSizing, kLevelling, kHashing, kEnding };

  static unsigned row(bool page, unsigned position) {
    NTRU_INLINE
    return (page ? kPageBytes : 0U) | position % kPageBytes;
  }
  bool is_direct() const {
    NTRU_INLINE
    return Use::backwards(suite_);
  }
  bool hides_length() const {
    NTRU_INLINE
    return Use::kLengthVaries && suite_.decrypting;
  }
  unsigned block() const {
    NTRU_INLINE
    return unsigned(position_) / kBlockBytes;
  }
  unsigned prefix_blocks() const {
    NTRU_INLINE
    return unsigned(seed_end_) / kBlockBytes;
  }

  void stage() {
    NTRU_INLINE
    const bool real = !Use::kLengthVaries || idle_blocks_ == 0;
    const bool in_last_block = block() == unsigned(last_block_);
    staged_ = phase_ == kHashing;
    from_ram_ = staged_ && !expanding_ && position_ < seed_end_;
    literal_ =
        position_ == counter_at_ ? Byte(counter_) : padding_at(position_, end_, in_last_block);

    BlockPlan& plan = flags_.plan;
    const bool rewinds = !real || in_last_block;
    plan.emit = real && in_last_block && (is_direct() || expanding_);
    plan.keep = is_direct() ? real && block() < prefix_blocks() : !expanding_;
    plan.last = at_last_digest_;
    plan.resumes = rewinds && has_prefix_ && !(plan.emit && plan.last);
    plan.restarts = rewinds && !plan.resumes;
    flags_.kept = expanding_ && unsigned(position_) < Use::size(suite_);
    flags_.end = phase_ == kEnding;
  }

  void advance() {
    NTRU_INLINE
    at_last_digest_ = unsigned(digests_) + 1 == Use::digests(suite_);
    if (phase_ == kWaiting) {
      if (ended_) phase_ = kEnding;
      if (loaded_) open();
    } else if (phase_ == kSizing) {
      last_block_ = last_block_of(end_);
      phase_ = kLevelling;
    } else if (phase_ == kLevelling) {
      idle_blocks_ = hides_length() ? int(suite_.last_seed_block - last_block_) : 0;
      phase_ = kHashing;
    } else if (phase_ == kHashing && unsigned(position_) % kBlockBytes != kBlockBytes - 1) {
      position_ = position_ + 1;
    } else if (phase_ == kHashing) {
      close_block();
    }
  }

  void open() {
    NTRU_INLINE
    page_ = !page_;
    seed_end_ = loaded_bytes_;
    counter_at_ = is_direct() ? int(loaded_bytes_) : 0;  // Its high byte, which follows, is zero.
    end_ = loaded_bytes_ + (is_direct() ? 2 : 0);
    counter_ = is_direct() ? int(suite_.last_counter) : 0;
    position_ = 0;
    digests_ = 0;
    expanding_ = false;
    has_prefix_ = false;
    loaded_bytes_ = 0;
    loaded_ = false;
    phase_ = kSizing;
  }

  void close_block() {
    NTRU_INLINE
    if (Use::kLengthVaries && idle_blocks_ != 0) {
      idle_blocks_ = idle_blocks_ - 1;
      position_ = block() * kBlockBytes;
    } else if (block() != unsigned(last_block_)) {
      has_prefix_ = has_prefix_ || (is_direct() && flags_.plan.keep);
      position_ = position_ + 1;
    } else if (!is_direct() && !expanding_) {
      expanding_ = true;
      end_ = Use::size(suite_) + (suite_.reference ? 4 : 2);
      counter_at_ = Use::size(suite_) + (suite_.reference ? 3 : 1);  // It is big-endian.
      last_block_ = 0;
      position_ = 0;
    } else {
      // The seed's rest, the counter and the padding take one block or two.
      if (is_direct() && hides_length() && block() == prefix_blocks()) idle_blocks_ = 1;
      position_ = is_direct() ? prefix_blocks() * kBlockBytes : 0U;
      const bool descending = is_direct() && digests_ < suite_.last_counter;
      digests_ = digests_ + 1;
      counter_ = descending ? int(counter_) - 1 : int(digests_);
      if (flags_.plan.last) phase_ = kWaiting;
    }
  }

  Configuration suite_;
  ap_uint<9> loaded_bytes_ = 0;
  bool loaded_ = false;
  bool ended_ = false;

  UpTo<kEnding> phase_ = kWaiting;
  bool page_ = false;       // which is being hashed
  bool expanding_ = false;  // Z is known.
  bool has_prefix_ = false;
  ap_uint<3> idle_blocks_ = 0;
  UpTo<kMaxIndexBlocks> digests_ = 0;
  bool at_last_digest_ = false;
  UpTo<kMaxIndexBlocks> counter_ = 0;

  // Positions in the message.
  ap_uint<10> position_ = 0;
  ap_uint<9> seed_end_ = 0;
  ap_uint<9> counter_at_ = 0;
  ap_uint<9> end_ = 0;
  ap_uint<4> last_block_ = 0;

  // A byte, on its way to its word.
  bool staged_ = false;
  bool from_ram_ = false;
  Byte stored_ = 0;
  Byte literal_ = 0;
  HashWord flags_;
  WordBuilder builder_;
};

/// `Cores` builders, each with its hash, take whole operations in turn. While the oldest one's
/// digests are read, those of the others wait behind their cores.
template <class Use, int Cores, bool WithSha1>
struct Team {
  static constexpr int kOtherPairs = Cores == 2 ? Use::kWaitingPairs : 4;

  static void hash_team(Channel<Suite>& suite, Channel<SeedByte>& seeds,
                        Channel<DigestPair>& digests) {
    using First = Team<Use, 1, WithSha1>;
    using Others = Team<Use, Cores - 1, WithSha1>;
    using Dealer = Deal<SeedByte, Cores>;
    using Collector = Collect<DigestPair, Cores>;
    NTRU_DATAFLOW
    NTRU_CHANNEL(Suite, for_first, 4);
    NTRU_CHANNEL(Suite, for_others, 4);
    NTRU_CHANNEL(SeedByte, first_seeds, 4);
    NTRU_CHANNEL(SeedByte, other_seeds, 4);
    NTRU_CHANNEL(DigestPair, first_digests, Use::kWaitingPairs);
    NTRU_CHANNEL(DigestPair, other_digests, kOtherPairs);

    NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_first, for_others);
    NTRU_STAGE(dealer, Dealer, seeds, first_seeds, other_seeds);
    NTRU_GRAPH(first, First::hash_team, for_first, first_seeds, first_digests);
    NTRU_GRAPH(others, Others::hash_team, for_others, other_seeds, other_digests);
    NTRU_STAGE(collector, Collector, first_digests, other_digests, digests);
  }
};

template <class Use>
struct Team<Use, 1, false> {
  static void hash_team(Channel<Suite>& suite, Channel<SeedByte>& seeds,
                        Channel<DigestPair>& digests) {
    NTRU_DATAFLOW
    NTRU_CHANNEL(HashWord, blocks, 32);

    NTRU_STAGE(builder, BlockBuilder<Use>, suite, seeds, blocks);
    NTRU_STAGE(sha256, Sha256, blocks, digests);
  }
};

template <class Use>
struct Team<Use, 1, true> {
  static void hash_team(Channel<Suite>& suite, Channel<SeedByte>& seeds,
                        Channel<DigestPair>& digests) {
    using HashFork = Fork<HashWord, IsSha1>;
    NTRU_DATAFLOW
    NTRU_CHANNEL(Suite, for_builder, 4);
    NTRU_CHANNEL(Suite, for_fork, 4);
    NTRU_CHANNEL(HashWord, blocks, 32);
    NTRU_CHANNEL(HashWord, sha256_blocks, 4);
    NTRU_CHANNEL(HashWord, sha1_blocks, 4);
    NTRU_CHANNEL(DigestPair, sha256_digests, 4);
    NTRU_CHANNEL(DigestPair, sha1_digests, 4);

    NTRU_STAGE(settings, SuiteFanOut<2>, suite, for_builder, for_fork);
    NTRU_STAGE(builder, BlockBuilder<Use>, for_builder, seeds, blocks);
    NTRU_STAGE(fork, HashFork, for_fork, blocks, sha256_blocks, sha1_blocks);
    NTRU_STAGE(sha256, Sha256, sha256_blocks, sha256_digests);
    NTRU_STAGE(sha1, Sha1, sha1_blocks, sha1_digests);
    NTRU_STAGE(merge, Merge<DigestPair>, sha256_digests, sha1_digests, digests);
  }
};

}  // namespace sves
}  // namespace ntru
