//! The 6502's opcodes and the video chip's registers, by name, and what every random cartridge needs.

use rand::Rng;

pub const LDA_VALUE: u8 = 0xa9;
pub const LDA: u8 = 0xa5;
pub const LDX_VALUE: u8 = 0xa2;
pub const LDY_VALUE: u8 = 0xa0;
pub const LDA_ABSOLUTE: u8 = 0xad;
pub const STA: u8 = 0x85;
pub const STA_ABSOLUTE: u8 = 0x8d;
pub const ADC: u8 = 0x65;
pub const ADC_VALUE: u8 = 0x69;
pub const ADC_INDIRECT_Y: u8 = 0x71;
pub const ORA_VALUE: u8 = 0x09;
pub const AND_VALUE: u8 = 0x29;
pub const INC: u8 = 0xe6;
pub const DEX: u8 = 0xca;
pub const DEY: u8 = 0x88;
pub const NOP: u8 = 0xea;
pub const TXS: u8 = 0x9a;
pub const JSR: u8 = 0x20;
pub const JMP: u8 = 0x4c;
pub const JMP_INDIRECT: u8 = 0x6c;
pub const RTS: u8 = 0x60;
pub const CLC: u8 = 0x18;
pub const CLD: u8 = 0xd8;
pub const BNE: u8 = 0xd0;
pub const BEQ: u8 = 0xf0;

pub const VSYNC: u8 = 0x00;
pub const VBLANK: u8 = 0x01;
pub const WSYNC: u8 = 0x02;
pub const HMM0: u8 = 0x22;
pub const HMOVE: u8 = 0x2a;
pub const CXCLR: u8 = 0x2c;

/// A vertical sync, which ends the frame.
pub const END_OF_FRAME: [u8; 12] = [LDA_VALUE, 2, STA, VSYNC, STA, WSYNC, STA, WSYNC, LDA_VALUE, 0, STA, VSYNC];

/// 4 kB of a cartridge that start at the code's first byte. The rest is noise, for the code to read.
pub fn bank(mut code: Vec<u8>, rng: &mut impl Rng) -> Vec<u8> {
    code.resize_with(4096, || rng.random());
    code[0xffc..].copy_from_slice(&[0x00, 0xf0, 0x00, 0xf0]);
    code
}
