#pragma once

// The whole test framework, so that the tests need nothing but a compiler.
// Every TEST runs once for each instruction set that the processor has.

#include <cmath>
#include <fastsc/core/random.hpp>
#include <fastsc/core/types.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace fastsc::test {

struct Case {
  std::string file;
  std::string name;
  void (*run)();
};

inline std::vector<Case>& cases() {
  static std::vector<Case> all;
  return all;
}

inline void check(bool holds, const std::string& claim, int line) {
  if (!holds) throw std::runtime_error("line " + std::to_string(line) + ": " + claim);
}

template <class Exception, class Call>
bool throws(const Call& call) {
  try {
    call();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

template <class T>
Matrix<T> gaussian(Index rows, Index cols, std::uint64_t seed) {
  Random random(seed);
  Matrix<T> X(rows, cols);
  for (Index i = 0; i < X.size(); ++i) X.data()[i] = static_cast<T>(random.normal());
  return X;
}

}  // namespace fastsc::test

#define TEST(name)                                                                       \
  void name();                                                                           \
  [[maybe_unused]] const auto& name##_case =                                             \
      ::fastsc::test::cases().emplace_back(::fastsc::test::Case{__FILE__, #name, name}); \
  void name()
#define CHECK(...) ::fastsc::test::check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define CHECK_NEAR(a, b, tolerance) CHECK(std::abs((a) - (b)) <= (tolerance))
#define CHECK_THROWS(Exception, ...) CHECK(::fastsc::test::throws<Exception>([&] { __VA_ARGS__; }))
