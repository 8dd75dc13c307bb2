// The KEM's encapsulation: `encrypt`, with a warp to each operation, and then `hash`, with a
// thread.
#include "kem_steps.cuh"

constexpr int kWarps = 4, kThreads = kWarps * kLanes;
constexpr int kCoinBlocks = ceil_div(kCoinsSize, 64);

struct Batch : Chunk<Transcript> {
  Rows<const u8> public_keys;
  Rows<const u8> coins;
  Rows<const u32> seed;  // Where there are no coins.
  Rows<u8> ciphertexts;
  Rows<u8> secrets;
};

struct Workspace {
  Periodic<2> h;
  Padded<1> r;
  Digits digits;
  Transcript transcript;
  union {
    String<64> blocks[kCoinBlocks];
    String<kCoinsSize> coins;
    Coefficients c;
  };
  String<Dense::kSize> packed;
};

struct Shared {
  Workspace warps[kWarps];
};

extern "C" __device__ const LaunchShape encrypt_shape{kThreads, kWarps, sizeof(Shared),
                                                      sizeof(Transcript)};
extern "C" __device__ const LaunchShape hash_shape{kThreads, kThreads};

// It leaves r in its place, m in the digits, and both in the transcript.
__device__ inline void sample(const Batch& batch, i64 operation, Workspace& w) {
  if (batch.coins.data != nullptr) {
    w.coins.load(batch.coins.row(operation));
  } else {
    in_lanes<kCoinBlocks>(
        [&](int i) { w.blocks[i] = random_block(batch.seed.data, batch.first + operation, i); });
  }
  u32 any = 0;
  in_lanes<kN - 1>([&](int i) {
    const u32 digit = w.coins.bytes()[i] % 3U;
    w.digits[i] = digit, any |= digit;
    w.r.set(i, trit_of(digit));
  });
  if (!__any_sync(kAllLanes, any)) *batch.failed = 1;  // Only a broken source gives this r.
  w.digits.pack(w.transcript.bytes());

  static_assert((kN - 1) % 4 == 0, "m's coins start at a word");
  if (kHrss) {
    in_lanes<kN - 1>([&](int i) { w.digits[i] = w.coins.bytes()[kN - 1 + i] % 3U; });
  } else {
    sample_fixed_weight(&w.coins.words[(kN - 1) / 4], w.digits);
  }
  w.digits.pack(w.transcript.bytes() + kTernarySize);
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) encrypt(const Batch batch) {
  const Wiped<Shared> shared;
  Workspace& w = shared->warps[warp()];
  in_lanes<1>([&](int /*lane*/) { w.transcript.pad(); });
  bool needs_key = true;
  a_warp_each(batch.count, [&](i64 operation) {
    if (needs_key) {
      w.packed.load(batch.public_keys.row(operation));
      unpack_dense(w.packed.words, [&](int i, u32 value) { w.h.set(i, value); });
      needs_key = batch.public_keys.pitch != 0;
    }
    sample(batch, operation, w);
    batch.work[operation].copy(w.transcript);
    multiply(w.r, w.h, w.c);
    lift(w.digits, [&](int i, int lifted) { w.c[i] += lifted; });
    Dense::pack(w.c, w.packed.words);
    w.packed.store(batch.ciphertexts.row(operation));
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) hash(const Batch batch) {
  a_thread_each(batch.count, [&](i64 operation) {
    *reinterpret_cast<String<32>*>(batch.secrets.row(operation)) = batch.work[operation].digest();
  });
}
