// One attempt at SVES encryption, in four kernels. Hashing takes a thread for each operation, and
// the steps on polynomials a warp.
#include "sves_steps.cuh"

struct Batch : Chunk<Work> {
  Rows<const u16> h;
  Rows<const u8> messages;  // Zeros follow each, up to the width.
  Rows<const int> lengths;
  Rows<const u8> bs;
  Rows<const u32> seed;  // Where there are no bs.
  Rows<u8> ciphertexts;
  Rows<bool> passed;
};

struct Sealer : Masker {
  Text text;
  String<Dense::kSize> ciphertext;
};

extern "C" __device__ const LaunchShape draw_r_shape = kThreadEach;
extern "C" __device__ const LaunchShape blind_shape = kWarpEach<PerWarp<Blinder>>;
extern "C" __device__ const LaunchShape hash_mask_shape = kThreadEach;
extern "C" __device__ const LaunchShape seal_shape = kWarpEach<PerWarp<Sealer>>;

__device__ inline Text padded(const Batch& batch, i64 operation) {
  Text text = {};
  if (batch.bs.data != nullptr) {
#pragma unroll
    for (int i = 0; i < kBSize; ++i) text.put(i, batch.bs.row(operation)[i]);
  } else {
    const String<64> random = random_block(batch.seed.data, batch.first + operation, 0);
#pragma unroll
    for (int i = 0; i < kBSize; ++i) text.put(i, random.byte(i));
  }
  text.put(kBSize, *batch.lengths.row(operation));
  const u8* message = batch.messages.row(operation);
#pragma unroll
  for (int i = 0; i < kMaxLength; ++i) {
    if (i < batch.messages.width) text.put(kMessageStart + i, __ldg(message + i));
  }
  return text;
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) draw_r(const Batch batch) {
  a_thread_each(batch.count, [&](i64 operation) {
    Work& work = batch.work[operation];
    const Text text = padded(batch, operation);
    work.text = text;
    work.faults = draw(text, text.byte(kBSize), batch.h.row(operation), work);
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) blind(const Batch batch) {
  const Wiped<PerWarp<Blinder>> shared;
  Blinder& w = shared->mine();
  bool needs_key = true;
  a_warp_each(batch.count, [&](i64 operation) {
    if (needs_key) w.load_key(batch.h.row(operation));
    needs_key = batch.h.pitch != 0;
    w.blind(batch.work[operation]);
    keep_blinded(w.product, batch.work[operation]);
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) hash_mask(const Batch batch) {
  a_thread_each(batch.count, [&](i64 operation) { expand_mask(batch.work[operation]); });
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) seal(const Batch batch) {
  const Wiped<PerWarp<Sealer>> shared;
  Sealer& w = shared->mine();
  a_warp_each(batch.count, [&](i64 operation) {
    Work& work = batch.work[operation];
    w.load(work);
    w.text.copy(work.text);
    Tally masked;
    const auto add = [&](int i, u32 digit) {
      const u32 sum = (digit + w.mask[i]) % 3;
      w.blinded[i] += lifted(sum);
      masked.add(sum);
    };
    in_lanes<kN / 2>([&](int j) {
      const u32 group = Groups::get(w.text.words, j);
      add(2 * j, group / 3), add(2 * j + 1, group);
    });
    in_lanes<1>([&](int /*lane*/) { add(kN - 1, 0); });

    const u32 faults = work.faults | is_unbalanced(masked);
    if (lane() == 0) *batch.passed.row(operation) = faults == 0;
    Dense::pack(w.blinded, w.ciphertext.words);
    w.ciphertext.store(batch.ciphertexts.row(operation));
  });
}
