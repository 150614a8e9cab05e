// Brings back the macros that prologue.hpp set aside.

#pragma pop_macro("emit")
#pragma pop_macro("max")
#pragma pop_macro("min")
#pragma pop_macro("signals")
#pragma pop_macro("slots")
