// The target gives a .cpp file the toolkit's CCCL too.
#include <cuda/std/type_traits>

static_assert(cuda::std::is_integral<int>::value);
