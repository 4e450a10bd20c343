// Prints the seconds that elastic-net subspace clustering of a raw matrix takes, for interfaces.py.
//     fastsc_ensc_fit FILE ROWS COLUMNS CLUSTERS float32|float64 dense|sparse

#include <chrono>
#include <fastsc/fastsc.hpp>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

template <class T>
double seconds(const std::vector<std::string>& arguments) {
  fastsc::Matrix<T> dense(std::stol(arguments[2]), std::stol(arguments[3]));
  std::ifstream(arguments[1], std::ios::binary)
      .read(reinterpret_cast<char*>(dense.data()), dense.size() * sizeof(T));
  fastsc::DenseOrSparse<T> X = dense;
  if (arguments[6] == "sparse") X = fastsc::SparseMatrix<T>(dense.sparseView());

  const auto start = std::chrono::steady_clock::now();
  const auto rows = fastsc::normalize_rows<T>(X);
  const auto codes = fastsc::elastic_net_codes<T>(rows, rows, {.gamma = 50, .l1_ratio = 0.9});
  fastsc::spectral_clustering<T>(fastsc::symmetrize<T>(codes.coefficients),
                                 std::stol(arguments[4]));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int count, char** given) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::string> arguments(given, given + count);
  if (count != 7) return 2;
  std::cout << (arguments[5] == "float32" ? seconds<float>(arguments) : seconds<double>(arguments));
}
