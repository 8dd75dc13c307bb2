// The emulator's RAM and ROM. They refuse every access that Vitis could turn into wrong data.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "channel.hpp"

namespace ntru {

template <class Shape>
class Banks {
  using Word = typename Shape::Word;

 public:
  class Cell {
   public:
    Cell(Banks& ram, int bank, unsigned row) : ram_(ram), bank_(bank), row_(row) {}
    operator Word() const { return ram_.read(bank_, row_); }
    Cell& operator=(const Word& word) {
      ram_.write(bank_, row_, word);
      return *this;
    }

   private:
    Banks& ram_;
    int bank_;
    unsigned row_;
  };

  class Bank {
   public:
    Bank(Banks& ram, int bank) : ram_(ram), bank_(bank) {}
    Cell operator[](unsigned row) const { return {ram_, bank_, row}; }

   private:
    Banks& ram_;
    int bank_;
  };

  explicit Banks(std::string name)
      : name_(std::move(name)), cells_(std::size_t(Shape::kBanks) * Shape::kRows) {}
  ~Banks() { sim::wipe(cells_.data(), cells_.size() * sizeof(Stored)); }

  Bank operator[](int bank) { return {*this, bank}; }
  /// Distances count the stage's own steps: a stalled clock does not widen them in Vitis.
  void begin_step() { ++step_; }

 private:
  static constexpr sim::Clock kNever = ~sim::Clock(0);

  struct Stored {
    Word word = 0;
    sim::Clock readable_at = kNever;
  };
  struct Ports {
    sim::Clock read_at = 0;
    sim::Clock written_at = 0;
    unsigned read_row = 0;
  };

  Stored& cell(int bank, unsigned row) {
    if (unsigned(bank) >= Shape::kBanks || row >= Shape::kRows) {
      sim::violation(name_, "was addressed out of range");
    }
    return cells_[std::size_t(row) * Shape::kBanks + bank];
  }

  const Word& read(int bank, unsigned row) {
    const Stored& stored = cell(bank, row);
    Ports& ports = ports_[bank];
    if (ports.read_at == step_) sim::violation(name_, "had a bank read twice in one step");
    if (ports.written_at == step_) sim::violation(name_, "had a bank read after its write");
    if (stored.readable_at > step_) {
      sim::violation(name_, stored.readable_at == kNever ? "was read where this call never wrote"
                                                         : "was read too soon after a write");
    }
    ports.read_at = step_;
    ports.read_row = row;
    return stored.word;
  }

  void write(int bank, unsigned row, const Word& word) {
    Stored& stored = cell(bank, row);
    Ports& ports = ports_[bank];
    if (ports.written_at == step_) sim::violation(name_, "had a bank written twice in one step");
    if (ports.read_at == step_ && ports.read_row == row) {
      sim::violation(name_, "had a cell read and written in one step");
    }
    ports.written_at = step_;
    stored.word = word;
    stored.readable_at = step_ + NTRU_RAM_DISTANCE;
  }

  std::string name_;
  std::vector<Stored> cells_;
  Ports ports_[Shape::kBanks];
  sim::Clock step_ = 0;
};

template <class Table>
class Rom {
 public:
  explicit Rom(std::string name) : name_(std::move(name)) {}

  /// Constant, so that a write does not compile.
  const typename Table::Word operator[](unsigned row) {
    if (row >= Table::kRows) sim::violation(name_, "was addressed out of range");
    if (was_read_) sim::violation(name_, "was read twice in one step");
    was_read_ = true;
    return detail::Constant<Table>::kContents.words[row];
  }
  void begin_step() { was_read_ = false; }

 private:
  std::string name_;
  bool was_read_ = false;
};

}  // namespace ntru
