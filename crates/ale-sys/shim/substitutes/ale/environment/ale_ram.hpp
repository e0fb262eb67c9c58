// Stands in for the copy of the console's RAM that ALE makes after each frame, through the bus and a byte at a time.
// The RAM is read where it is, so this has no bytes to copy.
#pragma once

#include <cstddef>

namespace ale {

using byte_t = unsigned char;

struct ALERAM {
  std::size_t size() const { return 0; }
  byte_t* byte(unsigned) { return &unread; }
  byte_t unread;
};

}  // namespace ale
