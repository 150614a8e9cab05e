// Each entry header begins with this, and ends with epilogue.hpp. Between them, the macros of Qt
// and windows.h that share a name with something in sluice are set aside.

#include <sluice/detail/config.hpp>

#pragma push_macro("emit")
#undef emit
#pragma push_macro("max")
#undef max
#pragma push_macro("min")
#undef min
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots
