// Picks a path by the chip, unwinds a thread's panic, and with an argument overflows its stack.
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { std::hint::black_box(recurse(depth + 1)) + depth }
}

fn main() {
    let has_avx512 = is_x86_feature_detected!("avx512f");
    for _ in 0..if has_avx512 { 1000 } else { 0 } {
        unsafe { std::arch::asm!("vpabsq zmm2, zmm1", out("xmm2") _) };
    }
    let has_panicked = std::thread::spawn(|| panic!("on purpose")).join().is_err();
    println!("{has_avx512} {has_panicked}");
    if std::env::args().len() > 1 {
        recurse(0);
    }
}
