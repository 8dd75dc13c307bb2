// SVES decryption, in five kernels. Hashing takes a thread for each operation, and the steps on
// polynomials a warp. Every row goes through every step, and docs/sves.md lists the checks.
#include "sves_steps.cuh"

constexpr u32 kAbsent = ~0U;      // A length of -1.
constexpr int kMaskedShift = 11;  // m' lies above R.

struct Batch : Chunk<Work> {
  Rows<const u16> h;
  Rows<const u8> ciphertexts;
  Rows<const int> sizes;  // Of the ciphertexts as they were given.
  Rows<const u16> f[2 * kFactors];
  Rows<u8> messages;
  Rows<int> lengths;
};

struct Divider {
  Padded<2> e;
  Coefficients product;
  String<Dense::kSize> ciphertext;
};

struct Dividers : PerWarp<Divider> {
  Factors factors;
  Periodic<1> f;
};

struct Opener : Masker {
  u8 groups[kN / 2 + 16];
};

extern "C" __device__ const LaunchShape unblind_shape = kWarpEach<Dividers>;
extern "C" __device__ const LaunchShape hash_mask_shape = kThreadEach;
extern "C" __device__ const LaunchShape unmask_shape = kWarpEach<PerWarp<Opener>>;
extern "C" __device__ const LaunchShape draw_r_shape = kThreadEach;
extern "C" __device__ const LaunchShape confirm_shape = kWarpEach<PerWarp<Blinder>>;

// Parts e into R and m'. Checks A and G.
extern "C" __global__ void __launch_bounds__(kThreads, 1) unblind(const Batch batch) {
  const Wiped<Dividers> shared;
  if (warp() == 0) {
    shared->factors.combine([&](int k, auto set) { expand_secretly(&batch.f[2 * k], 0, set); });
    in_lanes<kN>([&](int i) { shared->f.set(i, shared->factors.small.get(i)); });
  }
  __syncthreads();

  Divider& w = shared->mine();
  a_warp_each(batch.count, [&](i64 operation) {
    w.ciphertext.load(batch.ciphertexts.row(operation));
    in_lanes<kN>([&](int i) { w.e.set(i, Dense::get(w.ciphertext.words, i)); });
    multiply(w.e, shared->f, w.product);
    Tally masked;
    in_lanes<kN>([&](int i) {
      // Centring takes away q, which modulo 3 is adding 1. The dialects differ at q / 2.
      const u32 e = w.e.get(i), a = (e + 3 * w.product[i]) % kQ;
      const u32 digit = (a + (a + kReference > kQ / 2)) % 3;
      w.product[i] = (e - lifted(digit)) % kQ | digit << kMaskedShift;
      masked.add(digit);
    });
    Work& work = batch.work[operation];
    const u32 faults = is_unbalanced(masked) | Dense::spare_bits(w.ciphertext.bytes()) |
                       (*batch.sizes.row(operation) ^ Dense::kSize);
    if (lane() == 0) work.faults = faults;
    keep_blinded(w.product, work);
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) hash_mask(const Batch batch) {
  a_thread_each(batch.count, [&](i64 operation) { expand_mask(batch.work[operation]); });
}

// Gives the candidate text. Checks B and F.
extern "C" __global__ void __launch_bounds__(kThreads, 1) unmask(const Batch batch) {
  const Wiped<PerWarp<Opener>> shared;
  Opener& w = shared->mine();
  a_warp_each(batch.count, [&](i64 operation) {
    Work& work = batch.work[operation];
    w.load(work);
    const auto digit = [&](int i) { return ((w.blinded[i] >> kMaskedShift) + 3U - w.mask[i]) % 3; };
    u32 faults = digit(kN - 1);
    in_lanes<kN / 2>([&](int j) {
      const u32 group = 3 * digit(2 * j) + digit(2 * j + 1);
      w.groups[j] = group, faults |= group & 8;
    });
    faults = __any_sync(kAllLanes, faults);
    if (lane() == 0) work.faults |= faults;
    in_lanes<Text::kWords>(
        [&](int i) { work.text.words[i] = 4 * i < Groups::kSize ? Groups::word(w.groups, i) : 0; });
  });
}

// Checks C and D.
extern "C" __global__ void __launch_bounds__(kThreads, 1) draw_r(const Batch batch) {
  a_thread_each(batch.count, [&](i64 operation) {
    Work& work = batch.work[operation];
    const Text text = work.text;
    const int stated = text.byte(kBSize), length = min(stated, kMaxLength);
    u32 faults = stated ^ length;
#pragma unroll
    for (int i = kMessageStart / 4; i < Text::kWords; ++i) {
      const int used = max(kMessageStart + length - 4 * i, 0);
      faults |= __funnelshift_rc(text.words[i], 0, 8 * used);
    }
    work.faults |= faults | draw(text, length, batch.h.data, work);
  });
}

// Check E. A row that failed any check leaves as zeros.
extern "C" __global__ void __launch_bounds__(kThreads, 1) confirm(const Batch batch) {
  const Wiped<PerWarp<Blinder>> shared;
  Blinder& w = shared->mine();
  w.load_key(batch.h.data);
  a_warp_each(batch.count, [&](i64 operation) {
    Work& work = batch.work[operation];
    w.blind(work);
    const auto* blinded = reinterpret_cast<const u16*>(work.blinded.words);
    u32 faults = work.faults;
    in_lanes<kN>([&](int i) { faults |= (w.product[i] ^ blinded[i]) % kQ; });
    const bool good = !__any_sync(kAllLanes, faults);

    const u8* text = work.text.bytes();
    u8* message = batch.messages.row(operation);
    in_lanes<kMaxLength>([&](int i) { message[i] = choose(good, text[kMessageStart + i], 0); });
    if (lane() == 0) *batch.lengths.row(operation) = choose(good, text[kBSize], kAbsent);
  });
}
