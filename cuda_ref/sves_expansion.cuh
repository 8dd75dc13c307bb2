// SVES's index generator and mask, with a thread to each operation.
//
// Both reject some of their input, so both examine a fixed amount, which the host picks so that it
// runs out with a chance below 2^-128. That counts as a failed check.
#pragma once

#include "sves_suite.cuh"

constexpr int kCounterSize = kReference ? 0 : 2;  // Only libntru's counter follows the seed itself.
constexpr int kShortestSeed = 3 + kBSize + kKeyStartSize;
constexpr int kSeedBlocks = (kShortestSeed + kMaxLength + kCounterSize + 8) / 64 + 1;

// OID || message || b || the start of h, with room for any counter, and SHA's padding.
using Seed = String<64 * (kSeedBlocks < 2 ? 2 : kSeedBlocks)>;

// Moves the bytes up by a secret distance, as a barrel shifter does.
__device__ inline void shift_up(Seed& seed, u32 distance) {
#pragma unroll
  for (int i = Seed::kWords - 1; i >= 0; --i) {
    seed.words[i] = __funnelshift_l(i > 0 ? seed.words[i - 1] : 0, seed.words[i], 8 * distance);
  }
#pragma unroll
  for (int words = 1; 4 * words <= kMaxLength; words *= 2) {
#pragma unroll
    for (int i = Seed::kWords - 1; i >= 0; --i) {
      const u32 lower = i >= words ? seed.words[i - words] : 0;
      seed.words[i] = choose(distance & 4 * words, lower, seed.words[i]);
    }
  }
}

// Bytes of the text beyond `length` spoil it, but those fail a check anyway.
__device__ inline Seed seed_of(const Text& text, u32 length, const u16* h) {
  Seed seed = {};
#pragma unroll
  for (int i = 0; i < kBSize; ++i) seed.put(3 + i, text.byte(i));
#pragma unroll
  for (int i = 0; i < kKeyStartSize; i += 4) {
    const u32 word = Dense::word(h, i / 4);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (i + k < kKeyStartSize) seed.put(3 + kBSize + i + k, word >> 8 * k & 0xff);
    }
  }
  seed.put(kShortestSeed + kCounterSize, 0x80);
  shift_up(seed, length);
  seed.words[0] |= byte_swapped(kOid << 8);
#pragma unroll
  for (int i = 0; i < kMaxLength; ++i) seed.put(3 + i, text.byte(kMessageStart + i));

  const u32 size = kShortestSeed + length + kCounterSize;
#pragma unroll
  for (u32 block = 0; block < kSeedBlocks; ++block) {
    seed.words[16 * block + 15] |= choose(block == (size + 8) / 64, byte_swapped(8 * size), 0);
  }
  return seed;
}

// Hashes the first `blocks` blocks, at most kMost, and moves the rest of the seed to its front.
template <int kMost>
__device__ Hash hash_front(Seed& seed, u32 blocks) {
  Hash hash;
#pragma unroll 1
  for (int block = 0; block < kMost; ++block) {
    const bool taken = static_cast<u32>(block) < blocks;
    hash.absorb([&](int t) { return byte_swapped(seed.words[t]); }, taken);
#pragma unroll
    for (int i = 0; i < Seed::kWords; ++i) {
      seed.words[i] = choose(taken, i + 16 < Seed::kWords ? seed.words[i + 16] : 0, seed.words[i]);
    }
  }
  return hash;
}

// The generator's bits, cut into candidates. One that would favour the low indices becomes kNone.
// They are in local memory, at places that are no secret.
struct Candidates {
  static constexpr u16 kNone = 0xffff;
  static constexpr u32 kLimit = (1U << kCandidateBits) / kN * kN;

  u64 bits = 0;
  int held = 0, count = 0;

  __device__ void append(u32 word, int size, u16* values) {
    bits = bits << size | word;
    for (held += size; held >= kCandidateBits; held -= kCandidateBits, ++count) {
      const u32 value = bits >> (held - kCandidateBits) & ((1U << kCandidateBits) - 1);
      if (count < kDraws) values[count] = choose(value < kLimit, value % kN, kNone);
    }
  }
};

__device__ inline void generate(Seed seed, u32 length, u16* values) {
  constexpr int kDigests = ceil_div(kDraws * kCandidateBits, 32 * kDigestWords);
  const u32 size = kShortestSeed + length, blocks = (size + kCounterSize + 8) / 64 + 1;
  constexpr int kMostCommon = kReference ? kSeedBlocks : (kShortestSeed + kMaxLength) / 64;
  const Hash common = hash_front<kMostCommon>(seed, kReference ? blocks : size / 64);

  Candidates stream;
#pragma unroll 1
  for (int number = 0; number < kDigests; ++number) {
    if constexpr (kReference) {
      const Hash digest = common.stream<4>(number);
#pragma unroll
      for (const u32 word : digest.state) stream.append(word, 32, values);
    } else {
      // libntru reads its initial digests backwards, from the last byte of the last. A further one
      // goes ahead of the bits that were left over.
      const bool refills = number >= kInitialDigests;
      const u32 counter = (refills ? number : kInitialDigests - 1 - number) << 8 * (size % 4);
      Hash digest = common;
      digest.absorb([&](u32 t) {
        return byte_swapped(seed.words[t] | choose(t == size % 64 / 4, counter, 0));
      });
      digest.absorb([&](int t) { return byte_swapped(seed.words[16 + t]); },
                    blocks > size / 64 + 1);
      const int left = refills ? stream.held : 0;
      const u32 left_over = stream.bits & ((1U << left) - 1);
      stream.held -= left;
#pragma unroll
      for (int i = kDigestWords - 1; i >= 0; --i) {
        stream.append(byte_swapped(digest.state[i]), 32, values);
      }
      stream.append(left_over, left, values);
    }
  }
}

// Draws r's positions. Each half of each factor goes through all candidates that it might need, and
// each candidate through all words of the positions. Returns whether they ran out.
__device__ inline bool draw(const Text& text, u32 length, const u16* h, Work& work) {
  u16 candidates[kDraws];
  generate(seed_of(text, length, h), length, candidates);

  Positions taken = {};
  int next = 0, earliest = 0, lacking = 0;
#pragma unroll 1
  for (int half = 0; half < 2 * kFactors; ++half) {
    if (half % 2 == 0) taken = {};
    int missing = kD[half / 2];
    for (int j = earliest; j < kDrawsBy[half]; ++j) {
      const u32 index = candidates[j], is_due = static_cast<u32>(j >= next) & (missing > 0);
      const u32 bit = is_due << index % 32;
      u32 fresh = 0;
#pragma unroll
      for (u32 i = 0; i < ceil_div(kN, 32); ++i) {
        const u32 mine = index / 32 == i ? bit : 0;
        fresh |= mine & ~taken.words[i];
        taken.words[i] |= mine;
      }
      missing -= fresh != 0, next += is_due;
    }
    work.drawn[half] = taken;
    earliest += kD[half / 2], lacking |= missing;
  }
  for (volatile u16& candidate : candidates) candidate = 0;
  return lacking != 0;
}

// The mask, as the bytes below 243 of the stream that R's low bits seed.
__device__ inline void expand_mask(Work& work) {
  constexpr int kSize = LowBits::kSize, kWords = decltype(work.low_bits)::kWords;
  Hash seed;
#pragma unroll 1
  for (int first = 0; first < kWords; first += 16) {
    const auto block = *reinterpret_cast<const String<64>*>(&work.low_bits.words[first]);
    seed.absorb([&](int t) {
      const u32 padding = first + t == kSize / 4 ? 0x80000000 >> 8 * (kSize % 4) : 0;
      return first + t == kWords - 1 ? 8 * kSize : byte_swapped(block.words[t]) | padding;
    });
  }

  // From the last byte to the first, each one that counts pushes the later ones up.
  String<kTritBytes> mask = {};
  int found = 0;
#pragma unroll 1
  for (int number = kMaskDigests - 1; number >= 0; --number) {
    const Hash digest = seed.stream<kReference ? 4 : 2>(number);
#pragma unroll
    for (int k = 0; k < 4 * kDigestWords; ++k) {
      const u32 top = digest.state[kDigestWords - 1 - k / 4] >> 8 * (k % 4) << 24;
      const u32 counts = top < 243U << 24;
#pragma unroll
      for (int i = ceil_div(kTritBytes, 4) - 1; i >= 0; --i) {
        mask.words[i] = __funnelshift_l(i > 0 ? mask.words[i - 1] : top, mask.words[i], 8 * counts);
      }
      found += counts;
    }
  }
  work.mask = mask;
  work.faults |= found < kTritBytes;
}
