// The Vitis top for boards: burst movers around the stage graph of design.hpp.
#pragma once

#include "design.hpp"

// Co-simulation copies this many words to and from each port, so the bench allocates as many.
#define NTRU_COSIM_WORDS 16384

/// Runs `command_words` words of commands, and writes exactly `result_words` words, the last of
/// them a status.
extern "C" void ntru_kernel(const ntru::Design::BusWord* commands, ntru::Design::BusWord* results,
                            unsigned command_words, unsigned result_words);
