#include <fastsc/linalg/products.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
void bind(py::module_& module) {
  module.def(
      "multiply",
      [](const Rows<T>& A, bool transpose_a, const Rows<T>& B, bool transpose_b) {
        require(!A.is_sparse() && !B.is_sparse(), "both factors must be dense");
        const auto transpose = static_cast<Transpose>(int{transpose_a} + 2 * int{transpose_b});
        return multiply<T>(A.dense(), B.dense(), transpose);
      },
      WithoutGil());
  module.def(
      "multiply_rows",
      [](const Rows<T>& X, const Rows<T>& B) {
        require(!B.is_sparse(), "the right factor must be dense");
        return multiply_rows<T>(X, B.dense());
      },
      WithoutGil());
  module.def("row_gram", row_gram<T>, WithoutGil());
  module.def("column_gram", column_gram<T>, WithoutGil());
}

const Registration registration(bind<double>, bind<float>);

}  // namespace
}  // namespace fastsc::python
