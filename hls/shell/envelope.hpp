// The framing of a call, whatever its commands: IDENTIFY, END, the checksum and the status.
#pragma once

#include "checksum.hpp"
#include "tokens.hpp"

namespace ntru {

/// How a call went. Its first fault stands; without one, the way that it ended decides.
class CallStatus {
 public:
  bool failed() const {
    NTRU_INLINE
    return fault_ != protocol::kOk;
  }

  void fail(protocol::Status fault) {
    NTRU_INLINE
    if (!failed()) fault_ = fault;
  }

  StatusCode verdict(bool closed, bool checksum_holds) const {
    NTRU_INLINE
    if (failed()) return fault_;
    if (!closed) return protocol::kTruncated;
    return checksum_holds ? protocol::kOk : protocol::kBadChecksum;
  }

 private:
  StatusCode fault_ = protocol::kOk;
};

/// A part of the decoder of any command set that is made of header words and payloads. The decoder
/// shows it every word but the end token, decodes those that it admits, and at the end token sends
/// its verdict to the framer. After a fault it admits no more.
template <int BusBits>
class Envelope {
 public:
  /// Whether the next word is the call's first.
  bool at_start() const {
    NTRU_INLINE
    return !started_;
  }

  /// Whether the word is the command set's. `at_header` says that no payload is due.
  bool admit(const ap_uint<BusBits>& word, bool at_header) {
    NTRU_INLINE
    return take(word, at_header) && !failed();
  }

  /// The same, even after a fault, for a decoder that asks about faults in a later step.
  bool take(const ap_uint<BusBits>& word, bool at_header) {
    NTRU_INLINE
    const int opcode = protocol::Operation::get(word);
    const bool identifies = !started_ && opcode == protocol::kIdentify;
    const bool closes = identifies || (started_ && at_header && opcode == protocol::kEnd);
    const bool is_command = !closed_ && !closes;

    checksum_.add(word);
    if (closed_) status_.fail(protocol::kTrailingWords);
    if (identifies) identifying_ = true;
    if (closes) closed_ = true;
    started_ = true;
    return is_command;
  }

  void fail(protocol::Status fault) {
    NTRU_INLINE
    status_.fail(fault);
  }

  bool failed() const {
    NTRU_INLINE
    return status_.failed();
  }

  StatusCode verdict() const {
    NTRU_INLINE
    if (identifying_ && !status_.failed()) return protocol::kIdentified;
    return status_.verdict(closed_, checksum_.is_zero());
  }

 private:
  bool started_ = false;
  bool identifying_ = false;
  bool closed_ = false;
  CallStatus status_;
  RunningChecksum<BusBits> checksum_;
};

}  // namespace ntru
