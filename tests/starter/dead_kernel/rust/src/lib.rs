use std::arch::asm;

const SUB_NEEDS_LEVEL: u8 = 2;

macro_rules! kernel {
    ($name:ident, $operation:literal) => {
        #[inline(never)]
        unsafe fn $name(a: &mut [i32; 16], b: &[i32; 16]) {
            asm!(
                "vmovdqu32 zmm0, [rdi]",
                concat!($operation, " zmm0, zmm0, [rsi]"),
                "vmovdqu32 [rdi], zmm0",
                in("rdi") a.as_mut_ptr(),
                in("rsi") b.as_ptr(),
                clobber_abi("C"),
            );
        }
    };
}

kernel!(add_avx512, "vpaddd");
kernel!(sub_avx512, "vpsubd");

pub fn combine(level: u8, sign: i32, a: &mut [i32; 16], b: &[i32; 16]) {
    if sign > 0 && level >= 1 {
        unsafe { add_avx512(a, b) }
    } else if sign < 0 && level >= SUB_NEEDS_LEVEL {
        unsafe { sub_avx512(a, b) }
    } else {
        a.iter_mut().zip(b).for_each(|(a, b)| *a += sign * b);
    }
}

#[test]
fn adds_and_subtracts() {
    let level = std::hint::black_box(is_x86_feature_detected!("avx512f") as u8);
    for (sign, wanted) in [(1, 8), (-1, 2)] {
        let mut a = [5; 16];
        combine(level, sign, &mut a, &[3; 16]);
        assert_eq!(a, [wanted; 16]);
    }
}
