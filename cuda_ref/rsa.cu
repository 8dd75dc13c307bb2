// Modular exponentiation, a thread to each, as in Wong et al.'s comparison of RSA with NTRU.
// It exists to be timed. It is not constant-time, and it is not RSA with padding.

using u32 = unsigned int;
using u64 = unsigned long long;

constexpr int kLimbs = RSA_BITS / 32;
constexpr int kThreads = 128;

struct Number {
  u32 limbs[kLimbs];  // The least significant first.
};

// With R = 2^RSA_BITS.
struct Modulus {
  Number n;  // Odd.
  Number r_squared;
  u32 minus_inverse;  // -1 / n modulo 2^32.
};

// What the running power is multiplied by, from the exponent's leading digit down.
enum Step : unsigned char { kItself, kBase, kInverse };

// a += b & mask. Returns the carry.
__device__ inline u32 add(Number& a, const Number& b, u32 mask) {
  u64 carry = 0;
#pragma unroll
  for (int j = 0; j < kLimbs; ++j) {
    carry = (carry >> 32) + a.limbs[j] + (b.limbs[j] & mask);
    a.limbs[j] = carry;
  }
  return carry >> 32;
}

// a -= b & mask. Returns all ones if that borrowed.
__device__ inline u32 subtract(Number& a, const Number& b, u32 mask) {
  long long borrow = 0;
#pragma unroll
  for (int j = 0; j < kLimbs; ++j) {
    borrow = (borrow >> 32) + a.limbs[j] - (b.limbs[j] & mask);
    a.limbs[j] = borrow;
  }
  return borrow >> 32;
}

// Returns whether anything is left.
__device__ inline bool halve(Number& a, u32 top_bit) {
  u32 any = 0;
#pragma unroll
  for (int j = 0; j < kLimbs; ++j) {
    a.limbs[j] = __funnelshift_r(a.limbs[j], j + 1 < kLimbs ? a.limbs[j + 1] : top_bit, 1);
    any |= a.limbs[j];
  }
  return any != 0;
}

// a b / R modulo n, for a and b below n. Reduction is interleaved, a limb of b at a time.
__device__ inline Number multiply(const Number& a, const Number& b, const Modulus& modulus) {
  Number t = {};
  u32 top = 0;
#pragma unroll 1
  for (int i = 0; i < kLimbs; ++i) {
    const u64 digit = b.limbs[i];
    u64 product = digit * a.limbs[0] + t.limbs[0];
    const u64 quotient = static_cast<u32>(product) * modulus.minus_inverse;
    u64 reduced = quotient * modulus.n.limbs[0] + static_cast<u32>(product);
#pragma unroll
    for (int j = 1; j < kLimbs; ++j) {
      product = digit * a.limbs[j] + t.limbs[j] + (product >> 32);
      reduced = quotient * modulus.n.limbs[j] + static_cast<u32>(product) + (reduced >> 32);
      t.limbs[j - 1] = reduced;
    }
    const u64 last = (product >> 32) + (reduced >> 32) + top;
    t.limbs[kLimbs - 1] = last;
    top = last >> 32;
  }
  const u32 borrowed = subtract(t, modulus.n, ~0U);  // t was below 2 n.
  add(t, modulus.n, top != 0 ? 0 : borrowed);
  return t;
}

// 1 / x modulo n, for x coprime to n: the binary Euclid, keeping u x = a and v x = b, with b odd.
__device__ __attribute__((noinline)) Number invert(Number a, const Number& n) {
  Number b = n, u = {{1}}, v = {};
  do {
    const u32 odd = -(a.limbs[0] & 1);
    const u32 exchange = subtract(a, b, odd);
    add(b, a, exchange);  // Where a was the smaller, b takes its value and a is negated.
    u64 carry = static_cast<u64>(exchange & 1) << 32;
#pragma unroll
    for (int j = 0; j < kLimbs; ++j) {
      carry = (carry >> 32) + (a.limbs[j] ^ exchange);
      a.limbs[j] = carry;
      const u32 difference = (u.limbs[j] ^ v.limbs[j]) & exchange;
      u.limbs[j] ^= difference;
      v.limbs[j] ^= difference;
    }
    add(u, n, subtract(u, v, odd));
    halve(u, add(u, n, -(u.limbs[0] & 1)));
  } while (halve(a, 0));
  return v;
}

// Replaces each number with its power. Signed digits cost one inversion, which is done here.
extern "C" __global__ void __launch_bounds__(kThreads)
    exponentiate(Number* numbers, int count, const __grid_constant__ Modulus modulus,
                 const Step* steps, int step_count, bool has_signed_digits) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= count) return;
  Number factors[3];
  if (has_signed_digits) {
    factors[kInverse] = multiply(invert(numbers[i], modulus.n), modulus.r_squared, modulus);
  }
  Number power = multiply(numbers[i], modulus.r_squared, modulus);
  factors[kBase] = power;
  for (int s = 0; s < step_count; ++s) {
    if (steps[s] == kItself) factors[kItself] = power;
    power = multiply(power, factors[steps[s]], modulus);
  }
  factors[kItself] = {{1}};
  numbers[i] = multiply(power, factors[kItself], modulus);
}
