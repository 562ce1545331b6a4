/* Chooses between vector and portable code at run time. */
#ifndef SYNC_INDEX_CPU_H
#define SYNC_INDEX_CPU_H

/* The setting sync_index.vectorize. */
extern bool cpu_vectorize;

#ifdef __x86_64__
#define HAVE_AVX2_PATH 1
#define AVX2_FUNCTION [[gnu::target("avx2,bmi,bmi2,popcnt")]]
#endif

/* A hint that the cache line at this address will be read. It never faults. */
#define PREFETCH(address) __builtin_prefetch(address)
constexpr int PREFETCH_BYTES = 64;

/* Whether functions marked AVX2_FUNCTION may be called. */
static inline bool
cpu_use_avx2(void)
{
#ifdef HAVE_AVX2_PATH
    return cpu_vectorize && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

#endif
