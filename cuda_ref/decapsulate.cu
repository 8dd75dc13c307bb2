// The KEM's decapsulation: `decrypt`, with a warp to each operation, and then `hash`, with a
// thread.
#include "kem_steps.cuh"

constexpr int kWarps = 4, kThreads = kWarps * kLanes;

using Rejection = Sha3Input<kSecretSize + Dense::kSize>;  // s || ciphertext

struct Work {
  Transcript transcript;
  Rejection rejection;
  bool good;
};

struct Batch : Chunk<Work> {
  Rows<const u16> f, fp, hq;
  Rows<const u8> s;
  Rows<const u8> ciphertexts;
  Rows<u8> secrets;
};

struct Workspace {
  Padded<2> dense;
  Padded<1> ternary;
  Coefficients product;
  Digits digits;
  Transcript transcript;
  Rejection rejection;
};

struct Shared {
  Periodic<1> f, fp;
  Periodic<2> hq;
  Workspace warps[kWarps];
};

extern "C" __device__ const LaunchShape decrypt_shape{kThreads, kWarps, sizeof(Shared),
                                                      sizeof(Work)};
extern "C" __device__ const LaunchShape hash_shape{kThreads, kThreads};

// It fills the transcript, and says whether the ciphertext in `w.rejection` is good.
__device__ inline bool open(const Shared& key, Workspace& w) {
  const u32* ciphertext = &w.rejection.words[kSecretSize / 4];
  u32 faults = Dense::spare_bits(w.rejection.bytes() + kSecretSize);
  unpack_dense(ciphertext, [&](int i, u32 value) { w.dense.set(i, value); });
  multiply(w.dense, key.f, w.product);
  in_lanes<kN>([&](int i) { w.ternary.set(i, digit_of(centred(w.product[i]))); });
  multiply(w.ternary, key.fp, w.product);

  // Reducing modulo Phi takes the last coefficient from all.
  const auto reduced = [&](int i) -> short { return w.product[i] - w.product[kN - 1]; };
  Tally m;
  in_lanes<kN - 1>([&](int i) { m.add(w.digits[i] = digit_of(reduced(i))); });
  m.total();
  if (!kHrss) faults |= (m.ones() ^ kWeight / 2) | (m.twos() ^ kWeight / 2);
  w.digits.pack(w.transcript.bytes() + kTernarySize);

  lift(w.digits, [&](int i, int lifted) { w.dense.set(i, w.dense.get(i) - lifted); });
  multiply(w.dense, key.hq, w.product);
  in_lanes<kN - 1>([&](int i) {
    const u32 r = centred(reduced(i));
    faults |= r + 1 > 2;
    w.digits[i] = (r & 1) << (r >> 31);
  });
  w.digits.pack(w.transcript.bytes());
  return !__any_sync(kAllLanes, faults);
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) decrypt(const Batch batch) {
  const Wiped<Shared> shared;
  for (int i = threadIdx.x; i < kN; i += kThreads) {
    shared->f.set(i, centred(batch.f.data[i]));
    shared->fp.set(i, centred(batch.fp.data[i]));
    shared->hq.set(i, batch.hq.data[i]);
  }
  __syncthreads();
  Workspace& w = shared->warps[warp()];
  in_lanes<1>([&](int /*lane*/) { w.transcript.pad(), w.rejection.pad(); });
  w.rejection.load<kSecretSize>(batch.s.data);

  a_warp_each(batch.count, [&](i64 operation) {
    Work& work = batch.work[operation];
    w.rejection.load<Dense::kSize>(batch.ciphertexts.row(operation), kSecretSize);
    const bool good = open(*shared, w);
    if (lane() == 0) work.good = good;
    work.transcript.copy(w.transcript);
    work.rejection.copy(w.rejection);
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 1) hash(const Batch batch) {
  a_thread_each(batch.count, [&](i64 operation) {
    const Work& work = batch.work[operation];
    const String<32> accepted = work.transcript.digest();
    String<32> secret = work.rejection.digest();
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      secret.words[i] = choose(work.good, accepted.words[i], secret.words[i]);
    }
    *reinterpret_cast<String<32>*>(batch.secrets.row(operation)) = secret;
  });
}
