#include <fastsc/core/isa.hpp>
#include <iostream>

#include "check.hpp"

/// Runs the tests of the file named in the argument, or all of them.
int main(int argc, char** argv) {
  using namespace fastsc;
  int runs = 0;
  int failures = 0;
  for (const test::Case& test : test::cases()) {
    if (argc > 1 && !test.file.ends_with(argv[1])) continue;
    for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
      if (isa > widest_isa()) continue;
      ++runs;
      std::string failure;
      try {
        force_isa(isa);
        test.run();
        continue;
      } catch (const std::exception& error) {
        failure = error.what();
      }
      ++failures;
      std::cout << test.name << " (instruction set " << static_cast<int>(isa) << "): " << failure
                << '\n';
    }
  }
  std::cout << failures << " failures in " << runs << " runs\n";
  return runs > 0 && failures == 0 ? 0 : 1;
}
