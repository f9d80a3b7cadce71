// Calls of trait objects that are lost. It is linked with lost.h, which has lose.
#![no_std]

use core::hint::black_box;

extern "C" {
    fn lose(p: *mut u8) -> *mut u8;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

#[inline(always)]
fn hold<const N: usize>() -> u32 {
    let mut room = core::mem::MaybeUninit::<[u8; N]>::uninit();
    let start = black_box(room.as_mut_ptr() as *mut u8);
    unsafe { start.write_volatile(1) };
    1
}

pub trait Sensor {
    fn read(&self) -> u32;
    fn calibrate(&self) -> u32;
}

struct Probe(u32);

impl Sensor for Probe {
    fn read(&self) -> u32 {
        hold::<600>() + self.0
    }
    fn calibrate(&self) -> u32 {
        hold::<3000>() + self.0
    }
}

pub struct Board<'a> {
    sensor: &'a dyn Sensor,
}

#[inline(never)]
pub fn sample(board: &Board) -> u32 {
    board.sensor.read() + 1
}

#[no_mangle]
pub extern "C" fn read_sensor() -> u32 {
    let probe = Probe(1);
    let mut board = Board { sensor: &probe };
    sample(unsafe { &*(lose(&mut board as *mut Board as *mut u8) as *const Board) })
}
