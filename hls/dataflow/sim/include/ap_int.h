// A stand-in for the part of AMD's ap_uint that the kernels use, with the same results.
//
// Up to 32 bits a value converts to a signed integer wide enough that sums, differences and
// comparisons agree with AMD's widening operators. AMD's << and ~ keep the operand's width
// instead, so they are deleted here: cast to unsigned first. Wider values only hold bit fields.
//
// It includes no library header, so that the lowering needs none.
#pragma once

namespace ap_stand_in {

using Limb = unsigned long long;

template <bool First, class A, class B>
struct Choose {
  using Type = A;
};
template <class A, class B>
struct Choose<false, A, B> {
  using Type = B;
};

constexpr Limb low_bits(int count) { return count >= 64 ? ~Limb(0) : (Limb(1) << count) - 1; }

/// What range() returns: `count` bits, at most 64, from bit `low` of the owner.
template <class Owner>
class Range {
 public:
  Range(Owner& owner, int low, int count) : owner_(owner), low_(low), count_(count) {}
  Range& operator=(Limb value) {
    owner_.put(low_, count_, value & low_bits(count_));
    return *this;
  }
  Limb to_uint64() const { return owner_.get(low_) & low_bits(count_); }

 private:
  Owner& owner_;
  int low_;
  int count_;
};

}  // namespace ap_stand_in

template <int Width, bool Narrow = (Width <= 32)>
class ap_uint;

template <int Width>
class ap_uint<Width, true> {
  static_assert(Width >= 1, "ap_uint needs at least one bit");
  using Limb = ap_stand_in::Limb;
  using Storage = typename ap_stand_in::Choose<(Width <= 16), unsigned short, unsigned>::Type;
  using Promoted = typename ap_stand_in::Choose<(Width <= 16), int, long long>::Type;
  static constexpr Storage kMask = Storage(ap_stand_in::low_bits(Width));

 public:
  ap_uint() {}  // Leaves the bits unset even under {}, as AMD's does.
  ap_uint(Limb value) : bits_(Storage(value & kMask)) {}
  template <int Other>
  ap_uint(const ap_uint<Other, true>& other) : ap_uint(Limb(other)) {}

  operator Promoted() const { return bits_; }
  template <class Count>
  void operator<<(Count) const = delete;
  void operator~() const = delete;

  ap_stand_in::Range<const ap_uint> range(int high, int low) const {
    return {*this, low, high - low + 1};
  }
  ap_stand_in::Range<ap_uint> range(int high, int low) { return {*this, low, high - low + 1}; }

 private:
  template <class>
  friend class ap_stand_in::Range;
  Limb get(int low) const { return Limb(bits_) >> low; }
  void put(int low, int count, Limb value) {
    *this = ap_uint((bits_ & ~(ap_stand_in::low_bits(count) << low)) | value << low);
  }

  Storage bits_;
};

template <int Width>
class ap_uint<Width, false> {
  static_assert(Width <= 1024, "AMD's ap_uint stops at 1024 bits");
  using Limb = ap_stand_in::Limb;
  static constexpr int kLimbs = (Width + 63) / 64;

 public:
  ap_uint() {}
  ap_uint(Limb value) : limbs_{value & ap_stand_in::low_bits(Width)} {}

  ap_stand_in::Range<const ap_uint> range(int high, int low) const {
    return {*this, low, high - low + 1};
  }
  ap_stand_in::Range<ap_uint> range(int high, int low) { return {*this, low, high - low + 1}; }

 private:
  template <class>
  friend class ap_stand_in::Range;
  Limb get(int low) const {
    const int limb = low / 64;
    const int shift = low % 64;
    const bool straddles = shift != 0 && limb + 1 < kLimbs;
    return limbs_[limb] >> shift | (straddles ? limbs_[limb + 1] << (64 - shift) : 0);
  }
  void put(int low, int count, Limb value) {
    const int limb = low / 64;
    const int shift = low % 64;
    const Limb mask = ap_stand_in::low_bits(count);
    limbs_[limb] = (limbs_[limb] & ~(mask << shift)) | value << shift;
    if (shift + count > 64 && limb + 1 < kLimbs) {
      limbs_[limb + 1] = (limbs_[limb + 1] & ~(mask >> (64 - shift))) | value >> (64 - shift);
    }
  }

  Limb limbs_[kLimbs];  // Least significant first.
};
