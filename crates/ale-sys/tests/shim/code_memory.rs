//! The memory that holds translated code: its protection, and its end.

use ale_sys::*;
use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, PROT_EXEC, PROT_WRITE};

use crate::assembly::*;
use crate::machine::{Machine, skips_the_fast_core};
use crate::random_cartridges::compare;

/// Has the system refuse this thread any memory with all of these protections, as a hardened one does.
fn refuse(protections: i32) {
    let step = |code: u32, k: u32, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    // In both calls, the protections are the third argument.
    let (call, third_argument, protections) = (0, 32, protections as u32);
    let mut filter = [
        step(BPF_LD | BPF_ABS, call, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mmap as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_mprotect as u32, 0, 4),
        step(BPF_LD | BPF_ABS, third_argument, 0, 0),
        step(BPF_ALU | BPF_AND, protections, 0, 0),
        step(BPF_JMP | BPF_JEQ, protections, 0, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64) }, 0);
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, u64::from(libc::SECCOMP_MODE_FILTER), &program) }, 0);
}

/// Whether the fast core translates on a thread that is refused these protections. It must play as the stock core does,
/// in a game that breaks off frames as it starts too.
fn translates_without(protections: i32) -> bool {
    let play = move || {
        refuse(protections);
        let translates = |game| {
            let mut machines = [true, false].map(|fast| Machine::of_game(game, fast));
            machines.iter_mut().for_each(|machine| machine.play(20));
            assert!(machines[0].save() == machines[1].save() && machines[0].fallbacks() == 0);
            !machines[0].lacks_executable_memory()
        };
        ["montezuma_revenge", "qbert"].map(translates) == [true; 2]
    };
    std::thread::spawn(play).join().unwrap()
}

#[test]
fn code_is_never_writable_and_executable_at_once() {
    if !skips_the_fast_core() {
        assert!(translates_without(PROT_WRITE | PROT_EXEC));
    }
}

#[test]
fn without_executable_memory_the_code_is_interpreted() {
    if !skips_the_fast_core() {
        assert!(!translates_without(PROT_EXEC));
    }
}

/// Calls every instruction of 14 pages in turn, a page to a frame, at each address where the cartridge shows. Each call
/// begins a block of its own.
fn program_of_many_blocks() -> Vec<u8> {
    let (low, high, source, sum) = (0x80, 0x81, 0x82, 0x84);
    let start = [CLD, LDX_VALUE, 0xff, TXS, LDA_VALUE, 0, STA, low, LDA_VALUE, 0xf0, STA, source + 1];
    let page: [&[u8]; 5] = [
        &[INC, high, LDA, high, ORA_VALUE, 0x10, STA, high],
        // The first and the last page hold other things.
        &[CLC, ADC_VALUE, 1, AND_VALUE, 0x0e, BEQ, -15i8 as u8],
        &END_OF_FRAME,
        &[LDA, sum, JSR, 0xf0, 0xf0, STA, sum, INC, low, INC, low, BNE, -13i8 as u8],
        &[JMP, start.len() as u8, 0xf0],
    ];
    let mut code = [&start[..], &page.concat()].concat();
    code.resize(0xf0, NOP);
    code.extend([JMP_INDIRECT, low, 0]);
    code.resize(0x100, NOP);
    code.extend([[ADC_INDIRECT_Y, source].repeat(31), vec![RTS; 2]].concat().repeat(4 * 14));
    code
}

#[test]
fn code_that_fills_its_memory_is_translated_again() {
    if !skips_the_fast_core() {
        compare(|rng| bank(program_of_many_blocks(), rng), 1);
        assert!(unsafe { ale_translation_overflows() } > 0);
    }
}
