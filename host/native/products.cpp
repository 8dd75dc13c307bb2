// The library behind target cpu.
#include "products.hpp"

#include "binding.hpp"

NTRU_EXPORT_SIZE(Products, ntru::Products)

NTRU_EXPORT int ntru_evaluate(const ntru::Products* batch) {
  return ntru::guarded([&] { ntru::evaluate(*batch); });
}
