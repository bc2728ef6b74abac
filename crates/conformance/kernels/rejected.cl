// Programs that break a rule of the language, and must not build. src/files/checks.rs describes the format.

//! test syntax_error
//! rejected
TEST { int a = (1 + ; }

//! test error_directive
//! rejected
#error on purpose
TEST {}

//! test missing_include
//! rejected
#include "no/such/header.h"
TEST {}

//! test undefined_function
//! rejected
int missing(int);
TEST { scratch[id] = missing(id); }

//! test kernel_that_returns_a_value
//! rejected
kernel int k(void) { return 0; }

//! test kernel_with_a_private_pointer
//! rejected
kernel void k(int *p) {}

//! test write_to_constant_memory
//! rejected
kernel void k(constant int *p) { *p = 1; }

//! test pointer_to_another_address_space
//! rejected
TEST { local int *p = scratch; *p = 1; }

//! test initialised_local_variable
//! rejected
TEST { local int shared = 1; scratch[id] = shared; }

//! test implicit_vector_conversion
//! rejected
TEST { int4 whole = id; float4 real = whole; scratch[id] = real.x; }

//! test component_out_of_range
//! rejected
TEST { int2 v = id; scratch[id] = v.z; }

//! test repeated_component_assigned
//! rejected
TEST { int2 v = id; v.xx = (int2)(1, 2); }

//! test vector_literal_of_the_wrong_length
//! rejected
TEST { int4 v = (int4)(1, 2, 3); }

//! test reinterpretation_to_another_size
//! rejected
TEST { scratch[id] = as_int((long)id); }

//! test variable_length_array
//! rejected
TEST { int values[zero + 1]; }

//! test bit_field
//! rejected
TEST { struct { int flag : 1; } s; }

//! test warning_with_werror
//! needs 1.1
//! options -Werror
//! rejected
#define TWICE 1
#define TWICE 2
TEST {}
