// Stands before clang's header, which makes each texture fetch an instruction and is a third of the prelude's parse.
// The analysis does not look into a fetch, so it needs only the function that the SDK's headers call.
#pragma once
#pragma clang system_header
template <class... Arguments> __attribute__((device)) void __nv_tex_surf_handler(const char *, Arguments...);
