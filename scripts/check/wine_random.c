/* Rust's standard library gets its random numbers from bcryptprimitives.dll, which Wine 8.0 lacks. This stands in for
 * that library's one call, in the test's own Wine prefix. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) {
    return RtlGenRandom(bytes, (ULONG)length);
}
