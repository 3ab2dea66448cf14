//! Mutates whole tokens and lines, because a byte-level mutation rarely parses.

use std::hash::{DefaultHasher, Hash, Hasher};

use libfuzzer_sys::fuzzer_mutate;

const BOUNDARY_VALUES: [&str; 12] = [
    "0",
    "1",
    "-1",
    "0.0",
    "1e308",
    "nan",
    "2147483647",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "170141183460469231731687303715884105727",
    "340282366920938463463374607431768211456",
];

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut hasher = DefaultHasher::new();
    let mut next_below = |bound: usize| {
        seed.hash(&mut hasher);
        hasher.finish() as usize % bound.max(1)
    };
    let text = String::from_utf8_lossy(&data[..size]);
    let is_identifier_byte =
        |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte > 127;
    let mut tokens: Vec<_> = match next_below(4) {
        0 => return fuzzer_mutate(data, size, max_size),
        1 => text.split_inclusive('\n').map(str::as_bytes).collect(),
        _ => text
            .as_bytes()
            .chunk_by(|a, b| is_identifier_byte(a) && is_identifier_byte(b))
            .collect(),
    };
    let find_indices = |predicate: &dyn Fn(&u8) -> bool| -> Vec<_> {
        (0..tokens.len()).filter(|&index| predicate(&tokens[index][0])).collect()
    };
    let (all, identifiers, numbers) = (
        find_indices(&|_| true),
        find_indices(&is_identifier_byte),
        find_indices(&u8::is_ascii_digit),
    );
    let mutation = next_below(6);
    let candidates = [&all, &all, &all, &identifiers, &identifiers, &numbers][mutation];
    if candidates.is_empty() {
        return fuzzer_mutate(data, size, max_size);
    }
    let (index, other_token) = (
        candidates[next_below(candidates.len())],
        tokens[candidates[next_below(candidates.len())]],
    );
    match mutation {
        0 => _ = tokens.remove(index),
        1 => tokens.insert(index, other_token),
        5 => tokens[index] = BOUNDARY_VALUES[next_below(BOUNDARY_VALUES.len())].as_bytes(),
        _ => tokens[index] = other_token,
    }
    let mutated = tokens.concat();
    let size = mutated.len().min(max_size);
    data[..size].copy_from_slice(&mutated[..size]);
    size
}
