#pragma once

#include "banks.hpp"

namespace srex::jit {

class CodeCache;

// Emits the block that starts at `place`. It runs on past conditional branches, up to a jump or another block.
void translate(CodeCache& cache, Banks& banks, uint32_t place);

}  // namespace srex::jit
