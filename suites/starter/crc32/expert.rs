use std::slice;

/// `TABLES[k][b]` is what byte `b` adds to the register once `k` more bytes have followed it.
static TABLES: [[u32; 256]; 8] = {
    let mut tables = [[0; 256]; 8];
    let mut byte = 0;
    while byte < 256 {
        let mut state = byte as u32;
        let mut bit = 0;
        while bit < 64 {
            state = (state >> 1) ^ ((state & 1) * 0xEDB8_8320);
            tables[bit / 8][byte] = state;
            bit += 1;
        }
        byte += 1;
    }
    tables
};

fn checksum(message: &[u8]) -> u32 {
    let mut state = u32::MAX;
    let mut words = message.chunks_exact(8);
    for word in &mut words {
        let word = u64::from_le_bytes(word.try_into().unwrap()) ^ u64::from(state);
        state = 0;
        for (table, byte) in TABLES.iter().zip(word.to_be_bytes()) {
            state ^= table[usize::from(byte)];
        }
    }
    for &byte in words.remainder() {
        state = (state >> 8) ^ TABLES[0][usize::from(state as u8 ^ byte)];
    }
    !state
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernel(data: *const u8, crc: *mut u32, messages: i64, length: i64) {
    let (messages, length) = (messages as usize, length as usize);
    let data = unsafe { slice::from_raw_parts(data, messages * length) };
    let crc = unsafe { slice::from_raw_parts_mut(crc, messages) };
    for (out, message) in crc.iter_mut().zip(data.chunks_exact(length)) {
        *out = checksum(message);
    }
}
