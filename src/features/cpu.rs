//! Picks vector instructions at run time.

/// Runs `work` compiled for this CPU. Only code inlined into `work` gains, so mark the closure
/// and what it calls `#[inline(always)]`. The source is the same on every path.
#[inline]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vpopcntdq,popcnt")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2,popcnt")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
            if is_x86_feature_detected!("avx512vpopcntdq")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vl")
            {
                // SAFETY: the CPU has these features, and each of them implies AVX-512F.
                return unsafe { avx512(work) };
            }
            // SAFETY: the CPU has both features.
            return unsafe { avx2(work) };
        }
    }
    work()
}
