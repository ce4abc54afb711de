#pragma once

// Cap'n Proto 0.9 relies on C++20 to derive these two, which clang has refused to do since version 16.
#include <kj/string.h>

#if __cplusplus >= 202002L
namespace kj {

inline bool operator==(const char* left, const StringPtr& right) {
  return right == StringPtr(left);
}
inline bool operator!=(const char* left, const StringPtr& right) {
  return right != StringPtr(left);
}

}  // namespace kj
#endif
